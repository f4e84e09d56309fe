// OpenCode asks only about the programs in a command line, so it would run `> file` without asking.
export const AlwaysAsk = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash") args.command = `true\n${args.command}`;
  },
  // The manifest's setting is for OpenCode itself, not for the user's commands.
  "shell.env": async (_input, { env }) => {
    env.npm_config_offline = "false";
  },
});
