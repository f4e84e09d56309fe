"""Words that people use for the same thing, in English and Chinese. Search tries each for the others."""

# What people call it when they change a field of this name. The keys are stems.
SETTERS = {
    "nam": "rename",
    "titl": "rename",
    "path": "rename move",
    "parent": "move",
    "folder": "move",
    "stat": "close reopen finish resolve",
    "status": "close reopen finish resolve",
    "assigne": "assign",
    "visibility": "hide",
    "enabl": "disable pause",
    "disabl": "enable",
    "activ": "enable disable pause",
    "paus": "resume",
    "due": "postpone reschedule",
}
# Words that ask for something to go away. So does a verb that starts with `un`.
REMOVING = """
delete remove drop erase destroy discard clear wipe purge prune flush revoke forget rid trash empty
删除 移除 删掉 清除 清空 撤销 去掉 删 清理 未读
"""
# These ask for a deleting tool only if that tool is described with one of them, as in "Kill a kernel".
ENDING = """
stop kill terminate shutdown cancel abort end kick disconnect detach leave logout reset
取消 停止 终止 结束 退出 注销 登出 解绑 断开 踢出 踢掉 重置
"""

# A line is one meaning. A word may be on several lines.
MEANINGS = """
list get show see view display fetch retrieve read find browse look inspect describe \
 列出 列表 查看 获取 显示 读取 查询 看看 查 看 列举
create add new make put post insert register write generate start begin save \
 创建 新建 添加 新增 增加 注册 生成 加入 加到 新开 建立 写
update edit change modify set put patch rename replace save adjust configure fix correct \
 更新 修改 编辑 更改 设置 重命名 改名 保存 替换 改 调整
delete remove drop erase destroy discard clear wipe purge prune flush revoke forget rid trash empty \
 删除 移除 删掉 清除 清空 撤销 去掉 删 清理
search find query lookup filter 搜索 查找 搜 找 检索 筛选
stop kill terminate shutdown shut exit quit end halt cancel abort interrupt delete 停止 终止 结束 取消 中断
close shutdown disable 关闭 关掉
reopen 重新打开 重开
rename 重命名 改名
private 私有 私密
public 公开
kick disconnect drop close 踢出 踢掉 断开
restart reboot reload 重启
start launch run execute trigger begin 启动 运行 执行 开始 触发
refresh rescan scan reindex sync recheck 刷新 扫描 同步
send push publish post notify 发送 推送 发布
download export fetch dump 下载 导出
download file original raw
upload import attach 上传 导入
copy duplicate clone 复制
move transfer relocate 移动 转移
merge combine join 合并
undo revert restore rollback recover 撤销 恢复 还原 回滚
enable activate on 启用 开启
disable deactivate off pause mute 禁用 停用 暂停
login signin logon authenticate auth 登录 认证
logout signout logoff 退出 登出 注销
check test verify validate 检查 测试 验证 校验
complete finish done mark 完成 标记
share public link 分享 共享
buy purchase shopping 买 购买 采购 购物
consume use eat drink 消耗 使用 用掉 吃 喝
all every everything each 所有 全部
current me myself whoami 当前 自己 我的
latest recent recently lately newest new last 最新 最近
count number many total stats statistics metrics 数量 多少 统计
user account member person people 用户 账号 账户 成员
password passphrase credential 密码 口令
token key apikey credential secret 令牌 密钥 凭据
permission role access right privilege acl 权限 角色
setting config configuration preference option 设置 配置 偏好 选项
status state health healthy up ok alive running live online active ping 状态 健康 正常 在线
info information detail about metadata profile 信息 详情 元数据 资料
version release build info about 版本
system server instance 系统 服务器 实例
log history journal activity audit event past 日志 历史 记录 活动 事件
file document doc content attachment notebook 文件 文档 内容 附件
folder directory dir path content 文件夹 目录 路径
image picture photo asset 图片 照片 图像
thumbnail cover poster icon avatar image picture 封面 缩略图 海报 图标 头像
snapshot screenshot frame still 快照 截图
backup checkpoint snapshot dump export 备份 检查点
video movie film stream media camera 视频 电影 媒体 摄像头 直播 流
music song track audio 音乐 歌曲 音频
transcribe speech voice 转写 语音
recording record 录像 录制 录音
book comic manga novel ebook 书 图书 书籍 漫画 小说
series 系列
library 书库 媒体库 图库
collection album playlist 合集 收藏集 相册 歌单
author writer artist creator actor person 作者
page 页面 页码
progress position 进度
note memo thought idea 笔记 备忘录 便签
task todo job chore 任务 待办 家务
message notification alert inbox 消息 通知 提醒 私信
alert alarm incident 告警 警报 报警
silence mute snooze 静默 静音
mail email message 邮件 邮箱
comment reply say said 评论 回复
reaction react emoji like thumbs upvote 表情 点赞
tag label category group 标签 分类 分组
favorite bookmark star pin 收藏 书签 置顶
link url address website site bookmark 链接 网址 地址 网站 网页
watch monitor track subscribe follow 监控 监视 订阅 关注
diff difference compare 差异 对比 比较
app application 应用
plugin extension addon module 插件 扩展
client device phone 客户端 设备 手机
connection conn session client 连接 会话
terminal shell console 终端
kernel 内核
product item goods entity 商品 产品 物品
stock inventory 库存
recipe 菜谱 食谱
price cost worth value 价格
barcode 条码 条形码
location place position coordinate gps 位置 地点
time date timezone 时间 日期 时区
calendar schedule 日历 日程
contact 联系人
project 项目
repository repo 仓库
issue ticket bug 问题 工单
order 订单
expired expire expiry overdue due spoil 过期 到期 逾期 临期
duplicate twice identical same 重复
revision version history 修订
archive 归档
approve accept 批准 同意
reject decline deny 拒绝
block ban blacklist blocklist 屏蔽 拦截 封禁
invite invitation join 邀请
assign assignee give 分配 指派
admin administrator role 管理员
team group organization org household family 团队 组织 群组 家庭
queue pending waiting download 队列
rate rating score review star 评分
show series tv 剧集 电视剧
episode 单集 集
subtitle caption 字幕
face person people 人脸 人物
feed rss subscription 订阅源
article entry post 文章
meal dinner lunch breakfast food 餐 食物
expense spend spent spending 支出 花费
transaction payment pay 交易 付款
income revenue earn salary 收入
budget 预算
repeat recurring recurrence periodic 周期 定期
container 容器
disk storage space drive volume quota 磁盘 存储 空间
network 网络
host hostname domain 主机 域名
certificate cert tls ssl https 证书
branch 分支
dashboard 仪表盘
report summary overview 报表 报告 概览
language locale 语言
trash bin recycle deleted 回收站 垃圾箱
unblock unban unlock allow whitelist allowlist 解封 解锁 白名单
2fa totp otp mfa 两步验证
qrcode qr 二维码
board kanban 看板
column bucket lane 列
maintenance service repair 维护 保养
attachment receipt 附件
request ask 请求 申请
missing wanted 缺失
trending popular discover 热门
recommendation suggestion similar like related 推荐 建议
play playback 播放
template 模板
rule 规则
next after following 下一
previous prev before earlier 上一
upcoming soon next week tomorrow calendar schedule 即将
upgrade update newer 升级
unsubscribe unfollow unwatch 取消订阅
hide unhide visibility private 隐藏
sort order reorder position 排序
reset initialize 重置
retry rerun resend again 重试
resume continue unpause 继续
lock freeze protect 锁定
collaborator contributor member 协作者
commit change diff 提交
pull pr 合并请求
webhook hook callback 回调
workflow pipeline action automation 工作流 自动化
stack compose deploy deployment 部署
environment endpoint node 环境 节点
ingredient food grocery 食材
plan planner schedule 计划
season 季
artist singer band 歌手
lyrics 歌词
genre category kind type 类型
quality resolution 画质
unread unseen read seen 未读 已读
reminder alarm notification 闹钟
deadline due 截止
error problem wrong broken failure warning health issue 错误 故障 警告
usage consumption stats quota limit remaining left 用量
vehicle car van truck tracker device 车辆
trip journey route 行程 路线
zone area region geofence 区域
child kid baby 孩子
peer neighbor 对端
firewall 防火墙
proxy forward redirect rewrite 代理 转发
cache 缓存
database db 数据库
table sheet spreadsheet csv 表格
field column property attribute 字段 属性
draft 草稿
chat conversation room channel 聊天 对话 频道
model 模型
default 默认
global 全局
bulk batch multiple many several 批量
install uninstall setup 安装 卸载
connect pair attach register add 连接 配对 绑定
unlink unpair detach disconnect remove 解绑
print label 打印
analyze analysis 分析
convert transcode 转换 转码
translate translation localization 翻译
summarize summary 总结 摘要
preview render 预览
charge battery 电池 充电
open 打开
read 阅读 读
list 清单
name title 名称 名字 标题
publisher 出版社
chapter volume 章节 卷
announcement news 公告
highlight annotation 高亮 批注
relation reference related 关联 引用
identity sso oidc oauth 身份 单点登录
authentication login 鉴权
license 许可证
image 镜像
registry 镜像仓库
service 服务
cluster 集群
namespace 命名空间
process 进程
memory ram 内存
hardware cpu gpu 硬件 显卡
uptime status info 运行时间
port 端口
traffic bandwidth speed 流量 带宽 速度
torrent 种子
index indexer 索引
source origin provider 来源 数据源
chart graph panel 图表 面板
cron schedule timer 定时
script command 脚本 命令
code source 代码
milestone goal target 里程碑 目标
priority 优先级
account wallet 账户 钱包
balance 余额
bill invoice 账单 发票
currency 货币 汇率
customer client 客户
supplier vendor store shop 供应商 商店
amount quantity 金额
sensor 传感器
temperature 温度 体温
weather forecast 天气
weight 体重 重量
sleep nap 睡眠
workout exercise 锻炼 运动
map 地图
font 字体
theme appearance 主题
workspace space 工作区
form survey poll 表单 问卷 投票
select choose pick 选择 选中
discover discovery scan detect 发现 探测
segment clip part 片段 分段
authorize grant allow 授权
calculate compute 计算
parse resolve 解析
migrate migration 迁移
confirm acknowledge 确认
random shuffle 随机
spec specification schema openapi 规范
resource 资源
timeline 时间线
"""
