// OpenCode reads its skills once, so it would say that the skill of a new app does not exist.
import { existsSync, readdirSync } from "node:fs";

const folder = `${process.env.XDG_CONFIG_HOME}/opencode/skills`;
const installed = () => (existsSync(folder) ? readdirSync(folder) : []);

export const NewSkills = async () => {
  const loaded = installed();
  return {
    "tool.execute.before": async ({ tool }, { args }) => {
      if (tool === "skill" && !loaded.includes(args.name) && installed().includes(args.name)) {
        throw new Error(`This skill is new. Read ${folder}/${args.name}/SKILL.md, or ask the user to restart this app.`);
      }
    },
  };
};
