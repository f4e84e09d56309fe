"""What an operation does. A case is `METHOD /path | name | description | arguments`."""

import pytest

from lzcres_cli.project.server_file.meaning import sensitivity
from lzcres_cli.project.server_file.meaning.effects import is_destructive, only_reads
from lzcres_cli.project.server_file.meaning.wording import Call


def cases(text):
    return [line.strip() for line in text.strip().splitlines()]


def call(case):
    route, name, description, arguments = [part.strip() for part in f"{case}|||".split("|")][:4]
    schemas = {}
    for argument in filter(None, arguments.split(",")):
        key, _sign, text = argument.strip().partition("=")
        schemas[key] = {"type": "string", "description": text}
    return Call(*route.split(), name, description, schemas)


READS = cases("""
    GET /notes | | | start, create_time, delFlag, sort=Set to asc to reverse the order
    GET /scan/status
    GET /pulls/{id}/merge | | Check if a pull request has been merged
    GET /runs/{run} | getRun | | run
    GET /updates | listUpdates
    GET /notifications | notifyGetList | List notifications
    GET /a1 | op1 | 查询已删除的文章
    GET /a2 | op2 | 同步状态
    GET /a3 | op3 | 根据更新时间获取列表
    GET /a4 | op4 | 配置列表
    GET /index/status | reindex_status | 查询作业状态
""")
WRITES = cases("""
    GET /user/del/{id} | get_user_del
    GET /note/batchDelete | | 获取笔记
    GET /delete/note
    GET /x | clear_history
    GET /library/scan | get_library_scan
    GET /x | userResetAvatar
    GET /api?action=delete
    GET /lights/{action} | | | action
    GET /libraries | | Get the libraries | sync
    GET /api | | | action
    GET /label | | Prints the label
    GET /inbox | | Returns the messages and marks them as read
    GET /inbox | | Get the next message. It is removed from the queue.
    GET /tag | getOrCreateTag
    GET /watch | | List watches | recheck_all
    GET /watch/{id} | | Get a watch | paused=Set pause state
    GET /lookup | | Look up a barcode | add
    GET /file | | Get a file | once=If true deletes the file afterwards
    GET /a1 | op1 | 批量删除
    GET /a2 | op2 | 根据编号关闭订单
    GET /a3 | op3 | 设置默认地址
    GET /a4 | op4 | 获取消息并标记为已读
    GET /a5 | op5 | 文章点赞
    GET /a6 | op6 | 查看文章 | once=读取后是否删除
    GET /a7 | op7 | 获取消息（会清空未读数）
    POST /notes/search
""")
ADDS = cases("""
    POST /notes
    POST /note | | Create a note
    POST /a1 | op1 | 新增分类
    POST /rules | | Create a rule | enable_force_push
    POST /notes/search
    GET /label | | Prints the label
""")
OVERWRITES = cases("""
    POST /config | create_config | Rewrite main config file
    POST /config | create_config
    POST /paths/replace/{name}
    POST /notes/{id}
    POST /notes | | Create or update a note
    POST /files | | Create a file | overwrite
    POST /books/{id}/analyze
    POST /products/{id}/inventory | create_product_inventory | Inventories the product
    POST /a1 | op1 | 保存草稿
    PUT /notes/{id} | addNote
""")
ORDINARY = cases("""
    GET /user | | Get the authenticated user
    GET /users/{name} | | Get a user's profile
    GET /auth/me
    POST /user/page | | 分页查询用户
    GET /a1 | op1 | 获取当前登录用户信息
    GET /a2 | op2 | 根据token获取文章
    GET /a3 | op3 | 登录日志列表
    GET /issues | | List issues. Requires an API token. | page_token, token
    POST /tokenize | | Split text into tokens
    POST /tokens/count
    PUT /records/{key} | | Set a record by key | value
    GET /cache/keys
    GET /apps/:key | | Get an app by key
    PUT /user/following/{name} | | Follow a user
    POST /users/{id}/posts | | Create a post for a user
    POST /user/avatar | | Update the avatar of the user
    PATCH /user/settings
    POST /sessions | | Create a chat session for the user | title
    POST /accounts | | Create an account | name, balance
    DELETE /accounts/{id} | | Delete an account. Its transactions are deleted too.
    PUT /account/update | | 更新账户。余额会重新计算
    POST /fs/copy | | 复制文件 | password
    POST /notes | | | title, token
    GET /backups | listBackups
    GET /passkey/status
    POST /peers/delete | | | id, username, password
    POST /a4 | op4 | 凭访问令牌创建评论
    POST /files/mode | | Change a file | permission
    GET /notes/export
    GET /feed/{apiKey} | get_feed_by_api_key
""")
SENSITIVE = {
    sensitivity.CREDENTIALS: """
        GET /users/{name}/tokens
        POST /repos/{repo}/keys | | Add a key to a repository
        GET /me/api-keys
        GET /user/resetPwd
        POST /2fa/disable
        GET /user/sessions
        POST /applications/oauth2
        POST /a1 | op1 | 修改密码
        GET /a2 | op2 | 查看应用密钥
        GET /token/page
        GET /cameras | | Discover cameras | email, password
        POST /a3 | op3 | 发送验证码
    """,
    sensitivity.ACCOUNTS: """
        DELETE /admin/users/{name}
        PATCH /users/me
        POST /user/emails
        DELETE /account
        DELETE /account | | Close the account. Any balance is lost.
        DELETE /accounts/{id}
        DELETE /account/delete | | 删除账户
        PUT /account/update | | 更新账户信息 | name, balance, email
        POST /register
        POST /teams | | Create a team | name, permission
        POST /repos/{repo}/transfer | | Transfer a repo ownership
        POST /a1 | op1 | 根据ID禁用用户
        POST /a2 | op2 | 给用户分配角色
    """,
    sensitivity.SHARES: "POST /notes/{id}/shares\nGET /a1 | op1 | 获取分享链接",
    sensitivity.CONFIGURATION: "GET /rest/config\nPUT /v3/config/global\nGET /a1 | op1 | 获取系统配置",
    sensitivity.BACKUPS: "GET /backups/{id}/download\nGET /settings/export\nPOST /a1 | op1 | 导出数据库",
    sensitivity.TAKES_SECRET: """
        POST /hooks | | Create a webhook | url, secret
        PUT /settings/bot | | | token
        POST /models | | | base_url, api_key
    """,
}


@pytest.mark.parametrize("case", READS + WRITES)
def test_only_reads(case):
    assert only_reads(call(case)) == (case in READS)


@pytest.mark.parametrize("case", ADDS + OVERWRITES)
def test_is_destructive(case):
    assert is_destructive(call(case)) == (case in OVERWRITES)


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_operations_are_not_sensitive(case):
    assert sensitivity.why_sensitive(call(case)) is None


@pytest.mark.parametrize(
    ("kind", "case"), [(k, case) for k, text in SENSITIVE.items() for case in cases(text)]
)
def test_sensitive_operations_have_a_reason(kind, case):
    assert sensitivity.why_sensitive(call(case)).kind == kind
