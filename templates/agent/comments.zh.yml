# The Chinese for this template's page and messages. Each key is replaced wherever it appears.
'<html lang="en">': '<html lang="zh-CN">'
"LZCRES_LANG=en": LZCRES_LANG=zh
"<title>Chat</title>": <title>对话</title>
'aria-label="Message" placeholder="Message"': 'aria-label="消息" placeholder="输入消息"'
"<button>Send</button>": <button>发送</button>
'"Read the skill"': '"已阅读技能"'
'"Ran"': '"已运行"'
'"Failed to run"': '"运行失败"'
'"Could not run"': '"无法运行"'
'"Did not run"': '"未运行"'
"This may delete or overwrite data:": 此操作可能删除或覆盖数据：
'"Run"': '"运行"'
'"Cancel"': '"取消"'
"This confirmation has expired. Send your message again.": 这次确认已过期，请重新发送消息。
"The conversation is larger than 1 MiB.": 对话超过了 1 MiB。
"Set OPENAI_BASE_URL and OPENAI_MODEL. Under `lzcres dev`, use `--env`.": 请设置 OPENAI_BASE_URL 和 OPENAI_MODEL。在 `lzcres dev` 下请使用 `--env`。
"The language of the library's messages.": 库中提示信息的语言。
"the conversation goes on from the call that the user was asked about": 对话从征求用户确认的那次调用继续
"a decision never carries over to another call": 用户的决定不会用到另一次调用上
"Turns a model's Markdown into elements. It never parses HTML, so text from a tool cannot become code.": 把模型的 Markdown 转为页面元素。不解析 HTML，所以工具返回的文本不会变成代码。
"Images become links, because loading one would send its address to a stranger.": 图片会显示为链接，因为加载图片会把其地址发给第三方。
