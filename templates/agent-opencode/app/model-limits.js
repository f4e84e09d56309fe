// Without limits, OpenCode asks for more than a small model gives, and never summarizes a conversation.
const tokens = (text, usual) => (/^\s*[1-9]\d{2,}\s*$/.test(text) ? Number(text) : usual);

export const ModelLimits = async () => ({
  config: async (config) => {
    config.provider.app.models.default.limit = {
      context: tokens(process.env.MODEL_CONTEXT, 32768),
      output: tokens(process.env.MODEL_OUTPUT, 4096),
    };
  },
});
