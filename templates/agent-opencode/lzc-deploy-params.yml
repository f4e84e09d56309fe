params:
  - id: base_url
    type: string
    name: API base URL
    description: The URL of an OpenAI-compatible API, without /chat/completions. It usually ends in /v1.
  - id: model
    type: string
    name: Model
    description: The name of a model that supports tool calls.
  - id: api_key
    type: secret
    name: API key
    description: Enter any text if the API does not need a key.
  - id: context_tokens
    type: string
    name: Context size
    description: The tokens that the model can take in all. Longer conversations are summarized.
    default_value: "32768"
  - id: output_tokens
    type: string
    name: Longest reply
    description: The most tokens to ask for in one reply.
    default_value: "4096"

locales:
  zh:
    base_url:
      name: API 地址
      description: 兼容 OpenAI 的 API 地址，不含 /chat/completions，通常以 /v1 结尾。
    model:
      name: 模型
      description: 该 API 中支持工具调用的模型。
    api_key:
      name: API 密钥
      description: 如果 API 不需要密钥，可随意填写。
    context_tokens:
      name: 上下文长度
      description: 模型总共能处理的 token 数。对话超出后会自动压缩。
    output_tokens:
      name: 最长回复
      description: 单次回复最多请求的 token 数。
