"A fixed token goes in `auth`. `{basic}` is for HTTP Basic authentication.": 固定令牌写在 `auth` 中。HTTP Basic 认证请使用 `{basic}`。
"An app that needs a session gets `login`. Its cookies go with every call.": 需要会话的应用请配置 `login`，登录得到的 Cookie 会随每次调用发送。
"or body.data.token, or header.X-Token": 也可以是 body.data.token 或 header.X-Token
"Replace this with one tool for each thing that people ask the app to do.": 请替换这个示例：用户会让应用做的每件事各写一个工具。
"without `send`, the arguments are the body": 没有 `send` 时，参数就是请求体
"for errors that come with HTTP 200": 用于识别随 HTTP 200 返回的错误
