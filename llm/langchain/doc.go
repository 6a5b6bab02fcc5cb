// Package langchain turns a model's name into an [llm.LLM].
//
// [New] reaches Anthropic, OpenAI, Gemini, OpenRouter, Azure, Ollama, Claude on
// Bedrock and on Vertex, and any server with the API of one of the first two.
// Requests to Anthropic's API and to Chat Completions are written by langchaingo,
// and those to OpenAI's Responses API by OpenAI's SDK. For all of them it streams
// the reply, places cache marks, keeps signed reasoning, and turns failures into the
// error kinds of packages reviewkit and llm. [Wrap] adapts a langchaingo model that
// you built yourself.
//
// Of more than four cache marks, the first and the last three are sent. A
// temperature is capped at 1 for Anthropic, and left out for a model that refuses
// it. A model that takes a thinking budget gets one in place of an effort.
//
// The search for AWS's or Google's credentials starts at the first request, and
// reads the process's environment whatever [Options.Getenv] is.
//
// Retries, the idle timer and the budget belong to [llm.Caller].
package langchain
