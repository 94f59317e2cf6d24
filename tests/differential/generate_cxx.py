"""Generates C++ with marks at random: kinds of functions, jumps, exceptions and coroutines."""

from collections.abc import Callable

from program import PRELUDE, Generator, Program

SUPPORT = """
#include <coroutine>
struct Cleanup { Word& x; AUTOPROF_RANGE ~Cleanup() { x = x * 3 + 1; } };
struct Large { Word words[9]; Word size() const { return words[0]; } };
struct Base { virtual Word run(Word) = 0; const char* name() const { return "object"; } };
struct Padding { virtual void pad() {} };
struct Yields {
  struct promise_type {
    Word value;
    Yields get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Word next) { value = next; return {}; }
    void return_void() {}
    void unhandled_exception() { value = 7; }
  };
  Word drain(int most) {
    Word sum = 0;
    for (; most > 0 && !handle.done(); --most) { handle.resume(); sum += handle.promise().value; }
    handle.destroy();
    return sum;
  }
  std::coroutine_handle<promise_type> handle;
};
"""


class CxxGenerator(Generator):
    """Each statement changes the variable `x`, and each function maps one `x` to another."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.definitions: list[str] = []
        self.calls: list[str] = []
        self.calls_left = 0

    def statements(self, depth: int) -> str:
        return "".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth: int) -> str:
        if depth == 0:
            return self.simple()
        kinds: list[Callable[[str], str]] = [
            self.block,
            self.block,
            self.any_loop,
            self.any_loop,
            self.jump,
            self.lambda_call,
            lambda body: f"if (x & {self.number()}) {{ {body} }} else {{ {self.simple()} }}",
            lambda body: f"try {{ {body} }} catch ({self.pick('Word', 'char')}) {{ x += 5; }}",
            lambda body: f"{{ Cleanup {self.name('cleanup')}{{x}}; {body} }}",
            lambda body: body + self.simple(),
        ]
        return self.random.choice(kinds)(self.statements(depth - 1)) + "\n"

    def simple(self) -> str:
        if self.calls and self.calls_left > 0 and self.chance(0.5):
            self.calls_left -= 1
            return self.pick("x += {};", "if (x % 3 == 0) return {};").format(
                self.random.choice(self.calls)
            )
        if self.chance(0.12):
            return self.fragile_call()
        kept = self.name("kept")
        return self.pick(
            f"x = x * {self.number()} + (x >> 7) + 1;",
            f"x ^= {self.number()};",
            f"if (x % 11 == {self.number() % 11}) throw x;",
            f"if (x % 7 == {self.number() % 7}) return x;",
            f"{{ static Word {kept}; x += ++{kept}; }}",
        )

    def fragile_call(self) -> str:
        """Calls a function whose code may exist only once, or only inlined."""
        name = self.name("fragile")
        head = f"static {self.bare_mark()}Word {name}(Word x, const int bits)"
        only_inlined = self.pick(
            'asm("" : "+r"(x) : "i"(bits));',
            "if (!__builtin_constant_p(bits)) { void missing(); missing(); }",
        )
        body = f"\n#ifdef __OPTIMIZE__\n{only_inlined}\n#endif\n"
        if self.chance(0.25):
            body = f'asm volatile("label_{name}:");'
        self.definitions.append(f"{head} {{ {body} return x + bits; }}")
        return f"x = {name}(x, {self.number()});"

    def any_loop(self, body: str) -> str:
        index = self.name("i")
        body += self.pick("", "if (x & 4) break;", "if (x & 8) continue; x += 3;")
        if self.chance(0.2):
            mark, count = self.mark()
            return f"{{ int {index} = 0; {mark}do {{ {count}{body} }} while (++{index} < 2); }}"
        if self.chance(0.2):
            loop = self.loop(f"for (int {index} : {index}s)", f"x += {index}; {body}")
            return f"{{ const int {index}s[] = {{1, 2}}; {loop} }}"
        pragma = self.pick("", "", "\n#pragma unroll\n", "\n#pragma clang loop vectorize(enable)\n")
        return pragma + self.loop(f"for (int {index} = 0; {index} < 2; ++{index})", body)

    def jump(self, body: str) -> str:
        label = self.name("label")
        kind = self.random.randrange(4)
        if kind == 0:
            return self.block(f"{{ {body} }} if (x & 2) goto {label}; x += 9;") + f"{label}:;"
        if kind == 1:
            return f"if (x & 2) goto {label};" + self.block(f"x += 9; {label}: {{ {body} }}")
        if kind == 2:
            return f"switch (x & 1) {{ case 0: {self.block(f'++x; default: {{ {body} }}')} }}"
        jump = self.block(f"++x; goto *(x & 1 ? &&{label}a : &&{label}b);")
        return f"x += [](Word x) {{ {jump} {label}a: x += 2; {label}b: return x; }}(x); {body}"

    def lambda_call(self, body: str) -> str:
        mark, count = self.mark()
        parameter = self.pick("Word", "auto")
        return f"x += []({parameter} x) {mark}-> Word {{ {count}{body} return x; }}(x);"

    def function(self) -> None:
        name = self.name("f")
        self.calls_left = 2
        mark, count = self.mark()
        body = f"{count}{self.statements(self.random.randint(0, 3))} return x;"
        if self.chance(0.1):
            mark += "AUTOPROF_CAPTURE "
        prefix = self.pick(
            "",
            "static ",
            "inline ",
            "__attribute__((noinline)) ",
            "__attribute__((always_inline)) inline ",
            "__attribute__((flatten)) ",
        )
        # A coroutine's ranges open again at each resumption, so they have no counts.
        coroutine = (
            f"{self.bare_mark()}Yields {name}(Word x) {{ "
            f"{self.pick('', 'AUTOPROF_RANGE', 'AUTOPROF_STEP')} for (int i = 0; i < 2; ++i) "
            f"co_yield x++; {self.bare_mark()}{{ co_yield {name}Step(x); }} }}"
        )
        forms = [
            (f"{prefix}{mark}Word {name}(Word x) {{ {body} }}", f"{name}(x)"),
            (
                f"template <class T> {prefix}{mark}Word {name}(T in) {{ Word x = in; {body} }}",
                f"({name}(x) + {name}(3))",
            ),
            (
                f"{prefix}{mark}Word {name}(Large in) {{ Word x = in.words[0]; {body} }}",
                f"{name}(Large{{{{x}}}})",
            ),
            (f"{mark}Word {name}(Word x, ...) {{ {body} }}", f"{name}(x, 1.5)"),
            (
                f"{prefix}{mark}Word {name}(Word x) noexcept try {{ {body} }} "
                "catch (...) { return 1; }",
                f"{name}(x)",
            ),
            (
                f"struct {name}Class : Padding, Base {{ {mark}Word run(Word x) {{ {body} }} }} "
                f"{name}Object; Base* {name} = &{name}Object;",
                f"{name}->run(x)",
            ),
            (
                f"{mark}Word {name}Step(Word x) {{ {body} }}\n{coroutine}",
                f"{name}(x).drain({self.random.randint(1, 5)})",
            ),
        ]
        definition, call = self.random.choice(forms)
        self.definitions.append(definition)
        self.calls.append(call)


def generate(seed: int) -> Program:
    generator = CxxGenerator(seed)
    for _ in range(7):
        generator.function()
    calls = "".join(
        f"try {{ x += {call}; }} catch (Word thrown) {{ x = thrown + 1; }}\n"
        for call in generator.calls
    )
    main = generator.main(f'Word x = {seed}; {calls} printf("%lu\\n", x);')
    return Program(
        PRELUDE + SUPPORT + "\n".join(generator.definitions) + main, ".cpp", ["-std=c++20"]
    )
