"""The words by which an API says what an operation does.

Chinese is first turned into these English words, with `CHINESE`. Nouns are in the singular.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs

READS = _words("""
    get list search find query fetch read show view retrieve return lookup look check count describe inspect
    browse download export preview render compare validate load display provide serve
""")
ADDS = _words("add create insert append new post send print comment reply fork clone")
# Verbs that say "this changes something" wherever they stand.
CHANGES = _words("""
    delete del remove rm purge clear clean cleanup reset wipe destroy erase revoke prune flush truncate
    discard kill kick shutdown poweroff restart reboot exit quit terminate abort cancel uninstall install
    reinstall update modify edit change set unset save put write rewrite overwrite replace rename move
    upsert reorder add create insert append send resend submit publish unpublish restore rollback revert
    undo recover enable disable activate deactivate toggle turn start stop pause unpause resume suspend mute
    unmute unlock ban unban unblock approve reject accept decline confirm dismiss acknowledge assign
    unassign grant subscribe unsubscribe unfollow unstar unlike unpin bind unbind attach detach connect
    disconnect join leave mark execute exec trigger invoke launch apply reload recheck rescan reindex
    rebuild regenerate renew rotate retry redeploy wake wakeup increment decrement increase decrease consume
    redeem pay logout signout logoff unregister initialize init migrate upgrade enqueue dequeue eject
    unmount unload unarchive dispatch
""")
# Verbs that are often nouns: `GET /scan` may start one, but `GET /scan/status` does not.
MAY_CHANGE = _words("""
    run scan sync synchronize refresh import upload build deploy merge copy clone print test generate make
    lock block close switch play seek skip push pull mount register login signin signup verify invite follow
    star like vote pin backup empty drop reply ack claim transfer optimize repair fix shuffle force finish
    complete refund checkout scrobble kickoff callback notify pair operate
""")
# After "is" or "will be", these tell of a change that the operation makes.
CHANGED = _words("deleted removed marked cleared reset consumed incremented invalidated revoked printed")
# After a verb of `MAY_CHANGE`, these make it a noun.
REPORTS = _words("""
    status state list log history progress result report record stat statistic info detail count summary
    queue health option config setting template page
""")
# In a path or an object, these are more likely things: `/users/{id}/posts`.
ALSO_NOUNS = _words("""
    view post comment reply like star vote follow pin preview run build scan play fork block rewrite
""")
# What people do to each other. It does not manage an account.
SOCIAL = _words("""
    follow unfollow block unblock subscribe unsubscribe star unstar like unlike mute unmute notify
""")

# Arguments

# Its value names what to do, as in `?action=delete`.
SELECTORS = _words("action act cmd command op operation do")
# After a verb, these make the name of a filter: `create_time`, `del_flag`.
FILTER_ENDINGS = _words("time date at by from to before after user id flag type status state since mask")
# Verbs that usually shape the reply when they name an argument: `start`, `enable_images`.
SHAPES_REPLY = _words("start stop enable disable set change edit install exit join apply accept upgrade")
# Of `MAY_CHANGE`, those that start something when they are the whole name of an argument.
STARTS = _words("sync scan run print deploy import generate")
OVERWRITES = _words("overwrite replace force override upsert")
# A path argument with one of these in its name has values such as `nginx:alpine`.
HAS_COLONS = _words("""
    tag label image model urn uri url iri ref reference digest key topic scope address host head basehead
    branch path filepath filename title
""")
# After a colon, these name an operation, even in such a value.
ACTIONS = CHANGES | _words("get list search export download import upload run sync copy share verify")

# Nouns

# Words that do not tell what an operation acts on.
FILLER = _words("""
    a an the this that my own me self current all any new one many multiple single specific specified given
    existing batch bulk id ids uid uuid name info information detail data status state api rest json yaml
    yml xml sys do by and or of s using full deletion whole entire raw page item
""")
# One of these is enough, in a path, a name or a summary.
CREDENTIALS = _words("""
    password passwd pwd passphrase passcode passkey credential secret apikey apitoken accesskey accesstoken
    keypair keystore keychain token jwt oauth oauth2 oidc openid sso saml totp otp mfa 2fa webauthn cookie
    login logout signin signout signup logon logoff authenticate authentication authorize authorization
    impersonate kubeconfig elevate mfalogin htpasswd
""")
CREDENTIAL_PHRASES = (
    "two factor", "multi factor", "sign in", "sign out", "sign up", "log in", "log out", "pin code",
    "recovery code", "backup code", "access code", "invite code", "invitation code", "identity provider",
    "magic link", "verification code", "quick connect", "o auth", "2 fa",
)  # fmt: skip
# Before `key`, these make it a credential, and not the key of a record.
KEY_KINDS = _words("""
    api access secret private public ssh gpg pgp deploy app application auth license encryption master
    recovery stream signing client user account admin security session sign
""")
# Before `token`, these make it a paging cursor or some other mark.
OTHER_TOKENS = _words("""
    page paging pagination next prev previous continuation continue cursor sync scroll resume max min total
    num input output prompt completion csrf xsrf cancellation idempotency captcha recaptcha turnstile form
    design
""")
# With one of these, a token is a unit of text.
TEXT_TOKENS = _words("""
    tokenize tokenizer tokenization detokenize count usage estimate cost budget offset logprob lemma
""")
# With one of these, `/keys` are those of records.
RECORD_KEYS = _words("""
    value cache redis kv store storage translation locale metadata index column field tag label property
    attribute
""")
# With one of these, a `session` is a login, unless it also has one of the next.
LOGIN_SESSIONS = _words("auth login logout revoke device browser security ip expire expiry lock online")
OTHER_SESSIONS = _words("""
    chat conversation message title playback playing kernel upload terminal stream workout
""")
CERTIFICATES = _words("ssl tls cert certificate ca")
# With one of these, `login` only says what a list is about.
HISTORIES = _words("log history record activity")
# After `login` or `password`, these say that only something about it is meant.
ABOUT_CREDENTIALS = _words("strength length required enabled status page background banner")
# The last word of a field that holds a secret.
SECRET_FIELDS = _words("""
    password passwd pwd pass passphrase secret token apikey accesskey secretkey privatekey jwt credential
    authorization cookie
""")
# With one of these, a field only looks like a secret: `has_password`.
NOT_SECRET = _words("has is use need require show hashed encrypted masked")
SECRET_KEY_KINDS = _words("api access secret private encryption master recovery stream signing auth app")
# A field of this name holds the reply's own records, and not ones that they refer to.
ENVELOPES = _words("""
    data item list result record row content value payload body response entry object obj page embedded
    parameter token key secret spec config conf setting option auth info detail
""")
# A record with one of these fields is a person, whose `password` an API takes but does not return.
PERSON_FIELDS = _words("email mail nickname nick avatar phone mobile")
# A password that comes with one of these opens a thing, and is nobody's login.
CONTENT = _words("""
    file fs folder directory dir post article note page document pdf archive compress decompress download
    torrent message paste album photo meeting room repo repository bookmark knowledge comment issue
""")

RIGHTS = _words("role permission privilege authority acl casbin rbac")
ACCOUNTS = RIGHTS | _words("""
    user admin administrator superuser member membership collaborator invite invitation registration
    ownership
""")
# These manage an account when they are one's part: `/user/emails`.
ACCOUNT_PARTS = _words("""
    email username phone mobile group access policy identity account department dept position
""")
# An `account` is a login, unless it is about money and has none of the words of a login.
MONEY = _words("""
    balance amount currency bank iban transaction budget ledger asset liability offbudget payee cash
""")
LOGIN_ACCOUNTS = _words("user username email service admin my own me self login register deactivate")
SHARES = _words("share sharing sharelink")
SHARE_PHRASES = (
    "share link", "shared link", "sharing link", "public link", "link share", "share url", "signed url",
    "presigned url", "presign", "invite link", "invitation link", "invite url",
)  # fmt: skip

CONFIGURATION = _words("config configuration conf cfg setting env")
# Beside a configuration, these mean all of it.
WHOLE = _words("""
    system server global app application admin instance site main general host core control file security
""")
BACKUPS = _words("backup dump")
EXPORTS = _words("export import restore download upload")
DATABASES = _words("database db")

# A phrase in a sentence ends before these.
PREPOSITIONS = _words("""
    by with using via for from to in on of that which when if as at into without requires require needs
""")

# English words, and the Chinese for each. The longest match wins.
CHINESE = {
    "get": "获取 获得 取得 查询 查看 读取 返回 显示 展示 检索 拉取 得到 加载 预览 统计",
    "check": "检查 检测 校验 判断",
    "search": "搜索 查找 搜寻",
    "list": "列表 列出 分页 清单",
    "download": "下载",
    "export": "导出",
    "import": "导入",
    "upload": "上传",
    "create": "创建 新建 新增 添加 增加 建立 插入 追加 录入",
    "send": "发送 发表 推送",
    "submit": "提交 发起 申请",
    "publish": "发布",
    "print": "打印",
    "delete": "删除 删掉 移除 清除 清空 清理 销毁 去除 擦除 卸载 作废 解散",
    "update": "更新 修改 编辑 更改 变更 改变 调整 保存 写入 替换 覆盖 重命名",
    "move": "改名 移动 置顶 设为 设定 置为",
    "reset": "重置 重设 还原 回滚 初始化",
    "restore": "恢复",
    "revoke": "撤销 吊销 撤回 取消 解绑 解除 踢出 强退 下线",
    "enable": "启用 开启 激活 上架 上线 解锁 解封",
    "disable": "禁用 停用 关闭 封禁 冻结 锁定 下架 拉黑",
    "start": "启动 重启 停止 暂停 终止 中止 关机 开机 唤醒 重载 重试 重建 重新",
    "execute": "执行 触发 切换 标记 标为 绑定 分配 安装 升级 确认",
    "accept": "通过审核 驳回 拒绝 领取 兑换 扣减 加入 退订",
    "run": "运行 审核 审批 签到 打卡 支付 退款 充值 播放 部署 构建 合并 迁移 修复 转移",
    "operate": "操作",
    "scan": "扫描",
    "sync": "同步",
    "refresh": "刷新",
    "generate": "生成",
    "copy": "复制 拷贝",
    "test": "测试",
    "verify": "验证",
    "like": "点赞 收藏 关注 订阅 投票",
    "register": "注册",
    "invite": "邀请",
    "login": "登录 登陆 登入",
    "logout": "登出 注销 退出登录 退出登陆 退出系统",
    "leave": "退出 离开",
    "callback": "回调",
    "presign": "预签名",
    "password": "密码 口令",
    "secret": "访问码 密钥 秘钥 私钥 公钥 密匙",
    "token": "令牌",
    "credential": "凭证 凭据 授权码 邀请码 恢复码 提取码 发送验证码",
    "mfa": "两步验证 二步验证 双因素 双因子 多因素 二次验证 双重验证 双重认证",
    "authorize": "授权",
    "auth": "认证 鉴权",
    "session": "会话",
    "chat": "对话 聊天 消息",
    "online": "在线",
    "device": "设备",
    "tokenize": "分词",
    "certificate": "证书",
    "user": "用户 账号 帐号 登录用户 登陆用户",
    "account": "账户 帐户",
    "balance": "余额 金额 货币 币种 银行 记账 账本 账单 交易 资产",
    "admin": "管理员",
    "role": "角色",
    "permission": "权限",
    "member": "成员 协作者",
    "email": "邮箱",
    "phone": "手机号",
    "share": "分享 共享",
    "link": "链接",
    "sharelink": "外链 直链",
    "setting": "设置 配置 环境变量",
    "system": "系统 全局 站点 服务器",
    "file": "知识 文件 目录 文章 笔记 文档",
    "backup": "备份",
    "database": "数据库",
    "log": "日志 历史",
    "record": "记录",
    "status": "状态 进度 结果",
    "info": "信息 详情 资料 数据 内容 接口",
    "count": "数量 次数 用量 总数",
    "time": "时间 日期",
    "all": "所有 全部 批量 当前 指定 单个 一个 自身 自己 我的 的 管理",
    "and": "， 并且 并 且 同时 然后 后",
    "or": "或者 或",
    "by": "根据 通过 使用 基于 按照 需要 携带",
    "will": "会 将会 将 自动",
    "whether": "是否",
    # Words that only contain a verb.
    "past": "已删除 已发布 已安装 已启用 已禁用 已关闭 已上传 已发送 已保存 已登录 未登录",
    "creator": "创建者 创建人 发布者 发布人 操作人",
    "date": "创建时间 更新时间 修改时间 发布时间",
    "other": "更新日志 移动端 验证码 操作系统 操作日志 操作记录 并发 后台 后端 最后 可用",
}
