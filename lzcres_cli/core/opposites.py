"""The names that mean the opposite of a name. They are often spelled almost like it."""

import re

# Each word before a `/` is an opposite of each word after it.
_PAIRS = """
    enable/disable  allow permit/deny block forbid reject  accept approve/reject decline  grant/revoke
    encode/decode  encrypt/decrypt  inflate/deflate  increase/decrease  increment/decrement  promote/demote
    import/export  include/exclude  internal/external  ingress/egress  attach/detach  expand/collapse
    add create insert/remove delete del drop destroy  get read list/set put write update delete
    start begin/stop end finish  pause suspend/resume  open/close  show/hide  push/pull pop  send/receive
    load/save dump store  backup/restore  do/undo  undo/redo  setup/teardown  join/leave split
    in/out  on/off  up/down  to/from  pre/post  before/after  min/max  first/last  next/prev  old/new
    asc/desc  left/right  top/bottom  upper/lower  high/low  white/black  light/dark  src source/dst dest
    true/false  yes/no  public/private  required/optional  with/without  pass/fail  good/bad  buy/sell
    sync/async  valid/invalid  active/inactive  secure/insecure  visible/invisible  complete/incomplete
    启用 开启 打开/禁用 停用 关闭  安装/卸载  上传/下载  导入/导出  加密/解密  编码/解码  锁定 加锁/解锁
    添加 创建 新增/删除 移除  启动 开始/停止 结束  允许/禁止 拒绝  显示/隐藏  备份/恢复  读/写  入/出
"""
_NEGATIONS = ("un", "de", "dis", "no", "non", "not", "anti", "skip", "disable", "不", "非", "反", "取消")
_WORD_START = r"(?<![^\W_])(?=[^\W_])|(?<=[a-z0-9])(?=[A-Z])"


def opposites(name: str) -> set[str]:
    """Each lowercase name that one change of meaning makes of `name`. Most are not real words."""
    text = name.lower()
    found = set()
    for pair in re.split(r"\s{2,}", _PAIRS.strip()):
        left, right = (side.split() for side in pair.split("/"))
        for words, others in ((left, right), (right, left)):
            found |= {text.replace(word, other) for word in words if word in text for other in others}
    for word in re.finditer(_WORD_START, name):
        before = text[: word.start()]
        rest = text[word.start() :]
        for negation in _NEGATIONS:
            found.add(before + negation + rest)
            found.add(before + rest.removeprefix(negation))
    # `html_to_text` and `text_to_html`
    found.add(
        re.sub(r"([a-z]+)([-_]to[-_]|2)([a-z]+)", r"\3\2\1", re.sub("To(?=[A-Z])", "_to_", name).lower())
    )
    return found - {text}
