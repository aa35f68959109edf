# The same loop as app.mjs, on Anthropic's API.
import json
import os
import sys
import urllib.error
import urllib.request


def answer(content):
    messages = [{"role": "user", "content": content}]
    tools = [{"name": "refund", "input_schema": {"type": "object"}}]
    while True:
        body = json.dumps({"model": "claude-haiku-4-5", "max_tokens": 99, "messages": messages, "tools": tools})
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        request = urllib.request.Request(url, body.encode(), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
        blocks = json.load(urllib.request.urlopen(request))["content"]
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if not calls:
            return blocks[0]["text"]
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "Refunded."} for call in calls]
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


for line in sys.stdin:
    try:
        print(answer(line.strip()), flush=True)
    except urllib.error.HTTPError as error:
        print(error.read().decode(), flush=True)
