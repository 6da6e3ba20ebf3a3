"""Each model API's way to stream one reply: a tool call, or else the closing words."""

import json

DONE = "Done."


def anthropic(call, number):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return _named(
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    )


def openai_responses(call, number):
    if not call:
        content = [{"type": "output_text", "text": DONE}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    elif "input" in call:
        item = call | {"type": "custom_tool_call", "call_id": f"call_{number}"}
    else:
        arguments = json.dumps(call["arguments"])
        item = call | {"type": "function_call", "call_id": f"call_{number}", "arguments": arguments}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return _named(
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {
            "type": "response.completed",
            "response": {"id": f"resp_{number}", "output": [item], "usage": usage},
        },
    )


def gemini(call, _number):
    part = {"functionCall": {"name": call["name"], "args": call["arguments"]}} if call else {"text": DONE}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return _data({"candidates": [candidate], "usageMetadata": usage})


def openai_chat(call, number):
    delta = {"content": DONE}
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        delta = {
            "tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
        }
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return (
        _data({"id": f"chat_{number}", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]})
        + _data({"id": f"chat_{number}", "choices": [ending], "usage": usage})
        + "data: [DONE]\n\n"
    )


# By the end of the request's path.
APIS = {
    "/messages": anthropic,
    "/responses": openai_responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": openai_chat,
}


def _data(record):
    return f"data: {json.dumps(record)}\n\n"


def _named(*records):
    return "".join(f"event: {record['type']}\n{_data(record)}" for record in records)
