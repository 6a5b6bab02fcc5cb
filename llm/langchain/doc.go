// Package langchain adapts langchaingo's models to [llm.LLM].
//
// [New] reaches Anthropic, OpenAI, Gemini, OpenRouter, Azure, Ollama, and any
// server with the API of one of the first two. It puts a transport under
// langchaingo that streams the reply, places cache marks, keeps signed
// reasoning, and turns failures into the error kinds of package reviewkit.
// [Wrap] adapts a model that you built yourself.
//
// Retries, the idle timer and the budget belong to [llm.Caller].
package langchain
