# The Chinese for this template's own comments.
"Bundles the server and its packages into one file, so that it starts with no network.": 把服务器及其依赖打包成一个文件，启动时无需联网。
"Keeps every user's tasks in one JSON file.": 把所有用户的任务保存在一个 JSON 文件中。
"The manifest sets DATA_DIR. The local default is outside dist/, so the data is never packaged.": DATA_DIR 由清单设置。本地默认位置在 dist/ 之外，所以数据不会被打包。
"Nothing here awaits, so two calls never overlap. A crash leaves the old file whole.": 这里没有 await，两次调用不会交错。即使崩溃，旧文件也保持完整。
"Each request gets a server of its own, so agents keep working after the app restarts.": 每个请求各用一个服务器实例，所以应用重启后智能体仍可继续使用。
"Trust this header only behind the gateway, which removes forged values.": 网关会移除伪造的值，所以只有在网关之后才能信任此请求头。
"Agents send the .lzcx name, and a route may send the service's own address.": 智能体发送的是 .lzcx 域名，而路由可能会发送服务自身的地址。
"As the first process of a container, Node would ignore this signal.": 作为容器中的第一个进程，Node 原本会忽略此信号。
