"""Prints a random C++ program, given a seed. Each of its ranges notes its own name and depth."""

import itertools
import random
import sys

FUNCTIONS = 24
rng = random.Random(int(sys.argv[1]))
numbers = itertools.count()


def statements(depth, nesting, in_loop=False):
    """`depth` is that of a range which would begin here, relative to the function's."""
    return " ".join(
        statement(depth, nesting, in_loop) for _ in range(rng.randint(2, 4) - nesting // 2)
    )


def statement(depth, nesting, in_loop):
    def inner(deeper=0, in_loop=in_loop):
        return statements(depth + deeper, nesting + 1, in_loop)

    def marked(kind, in_loop):
        name = f"{kind}{next(numbers)}"
        body = f'{{ note(depth + {depth}, "{name}"); {inner(1, in_loop)} }}'
        return f'AUTOPROF_RANGE_NAMED("{name}")', body

    callee = f"f{rng.randrange(FUNCTIONS)}"
    leaves = ["call"] * 5 + ["throw", "return", "local", "thread"] + ["jump"] * in_loop
    nests = ["block", "loop", "lambda", "catch", "catch", "rethrow"] * (nesting < 3)
    choice = rng.choice(leaves + nests)
    if choice == "call":
        return f"if (mayCall(depth)) {callee}(depth + {depth});"
    if choice == "throw":
        return "if (oneIn(4)) fail();"
    if choice == "return":
        return "if (oneIn(5)) return;"
    if choice == "jump":
        return f"if (oneIn(3)) {rng.choice(['break', 'continue'])};"
    if choice == "local":
        return f"const Local local{next(numbers)}{{depth + {depth}}};"
    if choice == "thread":
        return f"if (oneIn(10)) spawn({callee});"
    if choice == "block":
        return " ".join(marked("block", in_loop))
    if choice == "loop":
        return " for (int i = 0; i < 3; ++i) ".join(marked("loop", True))
    if choice == "lambda":
        return "[&]() {} {}();".format(*marked("lambda", False))
    ending = "throw;" if choice == "rethrow" else ""
    return f"try {{ {inner()} }} catch (int) {{ {inner()} {ending} }}"


print('#include "call_trees.h"')
print(*(f"void f{i}(int depth);" for i in range(FUNCTIONS)))
for i in range(FUNCTIONS):
    inlining = rng.choice(["", "", "[[gnu::noinline]]"])
    body = statements(1, 0)
    print(f'[[autoprof::range]] {inlining} void f{i}(int depth) {{ note(depth, "f{i}"); {body} }}')
print(f"int main() {{ runSteps({{{', '.join(f'f{i}' for i in range(FUNCTIONS))}}}); }}")
