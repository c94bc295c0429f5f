# The paper's settings. It judges with GPT-4o, which sends captions and labels to that service: to do so, copy this file
# and add   judge: {name: gpt-4o, endpoint: "https://api.openai.com/v1"}
writer: {name: llava-hf/llava-onevision-qwen2-7b-ov-hf}
questions_per_category: 10
picture_size: 768
