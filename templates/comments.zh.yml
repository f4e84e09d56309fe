# The Chinese for the comments in every template. Each key is replaced wherever it appears.
# A tool's docstring is not here: it is the description that models read, and the snapshot records it.

# Build and package files
"Each folder inside a source becomes one resource, named after that folder.": source 下的每个文件夹都是一个资源，资源名就是文件夹名。
"Packs the wheels in requirements.txt, so that the first start needs no network.": 把 requirements.txt 中的依赖一起打包，首次启动无需联网。
"Packs lzcres and the wheels in requirements.txt, so that the first start needs no network.": 把 lzcres 和 requirements.txt 中的依赖一起打包，首次启动无需联网。
"The box mounts this folder, read-only, at /lzcapp/pkg/content.": 微服会把此文件夹以只读方式挂载到 /lzcapp/pkg/content。
"For pip, on the first start. Needed only if the package was built offline.": 供首次启动时的 pip 使用。仅在离线构建时需要。
"The box makes these kinds of resource available in /lzcapp/run/resources.": 微服会把这些类型的资源放在 /lzcapp/run/resources 下。
"Adds a ticket to each user request. This app uses it to access other apps as that user.": 为每个用户请求附加票据，本应用凭它以该用户的身份访问其他应用。
"For the model API, and for pip if the package was built offline.": 用于访问模型 API；离线构建时 pip 也需要它。
"For a model on your own network.": 用于访问局域网内的模型。

# Manifests
"A route strips its prefix from the path. `/` has nothing to strip, so the server gets `/mcp`.": 路由会去掉路径前缀。`/` 没有可去掉的部分，所以服务收到的仍是 `/mcp`。
"For the store, copy the image with `lzc-cli appstore copy-image` and use the copy here.": 上架商店前，请用 `lzc-cli appstore copy-image` 复制镜像，并在这里填写副本的地址。
"start.py comes from the build. It unpacks the packed wheels, then runs the script.": start.py 由构建生成。它先解压打包好的依赖，再运行脚本。
"Only this folder is kept across restarts and upgrades.": 重启和升级后，只有此文件夹的内容会保留。
"The user enters these during installation. See lzc-deploy-params.yml.": 这些值由用户在安装时填写，见 lzc-deploy-params.yml。

# Other tools
"The box runs these files on Linux, where a script with Windows line endings fails to start.": 这些文件在微服的 Linux 上运行，带 Windows 换行符的脚本无法启动。
"The mcp SDK and its dependencies, pinned so that every box installs the same versions.": mcp SDK 及其依赖。版本已锁定，每台微服安装的都相同。
"The dependencies of agent.py and vendor/, pinned so that every box installs the same versions.": agent.py 和 vendor/ 的依赖。版本已锁定，每台微服安装的都相同。
"The packages that `lzcres serve` needs on a box, at the versions in requirements.lock.": "`lzcres serve` 在微服上需要的包，版本与 requirements.lock 一致。"
"lzcres is not on PyPI. Set the repository variable LZCRES_SOURCE (Settings > Secrets and": lzcres 不在 PyPI 上。请设置仓库变量 LZCRES_SOURCE（Settings > Secrets and
"variables > Actions) to a source that pip can install: a wheel's URL or path, or a `git+` URL.": variables > Actions），值为 pip 能安装的来源：wheel 的 URL 或路径，或 `git+` URL。
"Run `pre-commit install` once. The hook uses the lzcres on your PATH.": 运行一次 `pre-commit install` 即可启用。钩子使用 PATH 中的 lzcres。
"Settings for lzcres. List the rules to ignore here; `lzcres explain` shows all rules.": lzcres 的设置。在这里列出要忽略的规则；`lzcres explain` 会列出全部规则。

# server.py
"A todo list for each user of the box, served over MCP at /mcp.": 微服上每个用户各有一份待办清单，通过 /mcp 提供 MCP 服务。
"Try it without a box:": 没有微服也可以试用：
"The manifest sets DATA_DIR. The local default is outside app/, so the data is never packaged.": DATA_DIR 由清单设置。本地默认位置在 app/ 之外，所以数据不会被打包。
"Return the user id. Trust this header only behind the gateway, which removes forged values.": 返回用户 ID。网关会移除伪造的值，所以只有在网关之后才能信任此请求头。
"Run a statement. Tools run in threads, so each call opens its own connection.": 执行一条语句。工具在线程中运行，所以每次调用都单独建立连接。
"The page that opens from the launcher.": 从启动器打开的页面。
"The SDK rejects any other Host header. It supports a wildcard only for the port.": SDK 会拒绝其他 Host 请求头。只有端口可以使用通配符。
"a route may send the service's own address": 路由可能会发送服务自身的地址
"lets agents keep working after the app restarts": 应用重启后，智能体仍可继续使用

# agent.py and its page
"A chat agent that uses the skills and MCP providers of the other apps on the box.": 一个聊天智能体，使用微服上其他应用的技能和 MCP 提供方。
'POST /chat takes {"message": "...", "history": [...]} and returns "reply", "steps" and "problems".': 'POST /chat 接收 {"message": "...", "history": [...]}，返回 "reply"、"steps" 和 "problems"。'
'Before a destructive tool runs, the response also has "confirm": {"id": "...", "calls": [...]}.': '运行破坏性工具之前，响应中还会有 "confirm": {"id": "...", "calls": [...]}。'
'Send {"confirm": id, "approve": true or false} to continue.': '发送 {"confirm": id, "approve": true 或 false} 即可继续。'
"OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY configure any OpenAI-compatible API.": 通过 OPENAI_BASE_URL、OPENAI_MODEL 和 OPENAI_API_KEY 可以接入任何兼容 OpenAI 的 API。
"with more, the model searches for the tool that it needs": 超过此数量时，模型会自行搜索所需的工具
"Conversations that wait for a confirmation, by user and id. They contain no ticket.": 等待确认的对话，按用户和 ID 存放，其中不含票据。
"The ticket is kept only for this request, so it is never used for another user.": 票据只在本次请求中保留，不会用于其他用户。
"Other apps and other sites' pages arrive as the user too, and could approve their own calls.": 其他应用和其他网站的页面同样会以该用户的身份发来请求，可能借此批准自己的调用。
"Only the box's launcher may frame the page: another could trick the user into approving a call.": 只允许微服的启动器嵌入此页面，否则其他页面可能诱骗用户批准调用。
"A form on another site cannot send this content type, which prevents CSRF.": 其他网站的表单无法发送这种内容类型，可以防止 CSRF。
"Errors from the gateway are not JSON.": 网关返回的错误不是 JSON。
