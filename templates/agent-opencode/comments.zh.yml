# The Chinese for this template's own comments.
"Packs lzcres, OpenCode and the ripgrep that it would otherwise download, so that it works offline.": 把 lzcres、OpenCode 以及它原本要下载的 ripgrep 一起打包，离线也能使用。
"To upgrade, change the version, and the value from `npm view NAME@VERSION dist.integrity`.": 升级时请修改版本号，并换上 `npm view NAME@VERSION dist.integrity` 输出的校验值。
"A relay serves one user, so each user gets a container of their own.": 一个 relay 只服务一个用户，所以每个用户各用一个容器。
"start.py comes from the build. It unpacks lzcres and OpenCode, then runs the relay.": start.py 由构建生成。它先解压 lzcres 和 OpenCode，再运行 relay。
"OpenCode asks before it runs another app's tool, unless the tool is read-only.": 除只读工具外，OpenCode 在运行其他应用的工具之前都会先询问用户。
"The user's files, settings and sessions are in /lzcapp/var, which upgrades keep.": 用户的文件、设置和会话都在 /lzcapp/var 中，升级后仍会保留。
"Otherwise OpenCode waits for the npm registry before it loads the plugins.": 否则 OpenCode 在加载插件之前会等待 npm 仓库。
"The manifest's setting is for OpenCode itself, not for the user's commands.": 清单中的这项设置只针对 OpenCode 本身，不影响用户的命令。
"The package decides the version.": 版本由应用包决定。
"These ask too: a command, a fetch or an edited setting could run another app's tool without approval.": 这些操作也要先询问：命令、网络请求或改动过的设置都可能绕过确认，运行其他应用的工具。
"OpenCode asks only about the programs in a command line, so it would run `> file` without asking.": OpenCode 只就命令行中的程序询问用户，因此 `> file` 这样的命令原本会不经询问直接运行。
"The model from the deploy parameters. The relay adds the tools to the user's own config file.": 模型来自部署参数。relay 会把工具写入用户自己的配置文件。
"Without limits, OpenCode asks for more than a small model gives, and never summarizes a conversation.": 不设上限时，OpenCode 请求的长度会超出小模型的能力，而且从不压缩对话。
"OpenCode reads its skills once, so it would say that the skill of a new app does not exist.": OpenCode 只读取一次技能，因此会把新装应用的技能报告为不存在。
