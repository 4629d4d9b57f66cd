"""Reads a Seatbelt profile and evaluates its file rules. This is a model of Seatbelt, not Seatbelt."""

import re


def parse(text):
    stack = [[]]
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|[()]|[^\s()"]+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            done = stack.pop()
            stack[-1].append(done)
        else:
            stack[-1].append(re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] == '"' else token)
    assert len(stack) == 1
    return stack[0]


def matches(filter, path):
    kind, *operands = filter
    if kind == "subpath":
        return (path + "/").startswith(operands[0].rstrip("/") + "/")
    if kind == "literal":
        return path == operands[0]
    if kind == "regex":
        return bool(re.search(operands[0], path))
    if kind.startswith("require-"):
        results = [matches(operand, path) for operand in operands]
        return {
            "require-any": any(results),
            "require-all": all(results),
            "require-not": not results[0],
        }[kind]
    return False


def allows(profile, operation, path):
    """The last rule that matches wins, and one that names the operation beats any wildcard."""
    for names_it in (
        operation.__eq__,
        lambda name: name.endswith("*") and operation.startswith(name[:-1]),
    ):
        for effect, *parts in reversed(profile):
            filters = [part for part in parts if isinstance(part, list) and part[0] != "with"]
            if any(names_it(part) for part in parts if isinstance(part, str)):
                if not filters or any(matches(filter, path) for filter in filters):
                    return effect == "allow"
    return False
