"""Generates cycles of functions that call each other last, or nearly so, with marks at random."""

from program import PRELUDE, Generator, Program

# At the first depth, a recording has used up its allowance of frames. It is a multiple of every
# cycle's length, also after unrolling.
SUPPORT = """
Word deepest;
volatile int depth = 408;
bool isVerbose;
__attribute__((noinline)) AUTOPROF_SKIP Word bottom() {
  deepest = (Word)__builtin_frame_address(0);
  return deepest != 0;
}
AUTOPROF_SKIP void measure(const char* name, Word (*function)(Word)) {
  function(depth);
  const Word shallow = deepest;
  printf("%lu\\n", function(2 * depth));
  printf("stack %s %ld\\n", name, (long)(shallow - deepest));
}
"""


class TailCallGenerator(Generator):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.helpers: list[str] = []
        # The parameters after `n`, and the arguments that pass them on.
        self.more = ""
        self.rest = ""

    def helper(self, definition: str) -> str:
        """Defines something in which `@` stands for its name and `$` for a mark or none."""
        name = self.name("helper")
        self.helpers.append(definition.replace("@", name).replace("$", self.bare_mark()))
        return name

    def call(self, callee: str) -> str:
        if self.chance(0.3):
            callee = self.helper(f"auto* volatile @ = {callee};")
        if self.chance(0.25):
            callee = self.helper(
                f"static $Word @(Word n{self.more}) {{ return {callee}(n{self.rest}); }}"
            )
        call = f"{callee}(n - 1{self.rest})"
        if self.chance(0.2):
            call = f"{self.helper('$inline Word @(Word value) { return value; }')}({call})"
        if self.chance(0.1):
            weight = self.helper("__attribute__((noinline)) $Word @(Word n) { return n % 7; }")
            return f"{call} + {weight}(n)"
        return self.pick(*["{}"] * 4, "{} + n", "3 * {}", "n + 1 + {}", "{} ^ 5").format(call)

    def last_statement(self, callee: str) -> str:
        text = f"return {self.call(callee)};"
        if self.chance(0.15):
            log = self.helper("$inline void @() {}")
            text = f"Word result = {self.call(callee)}; if (isVerbose) {log}(); return result;"
        for _ in range(self.random.randrange(3)):
            text = self.wrap(text, callee)
        return text

    def wrap(self, text: str, callee: str) -> str:
        kind = self.random.randrange(7)
        if kind == 0:
            return f"{{ {self.helper('struct @ { $~@() {} };')} guard; {text} }}"
        if kind == 1:
            return self.loop("for (;;)", text)
        if kind == 2:
            return f"if (n & 1) {{ {text} }} else return {self.call(callee)};"
        if kind == 3:
            size = self.pick("64", "3000")
            return f"{{ volatile char buffer[{size}]; buffer[n % 64] = 0; {text} }}"
        if kind == 4:
            view = self.helper("struct @ { const Word* data; Word size() const { return 1; } };")
            parameter = self.pick(view, f"const {view}&")
            read = self.helper(f"$inline Word @({parameter} view) {{ return *view.data; }}")
            return f"{{ const Word local = n; n = {read}({view}{{&local}}); {text} }}"
        if kind == 5:
            return f'{{ asm volatile("nop"); {text} }}'
        return self.block(text)

    def cycle(self) -> tuple[str, str]:
        """The name of one of its functions, and its text."""
        names = [self.name("f") for _ in range(self.random.choice([1, 1, 2, 3]))]
        others = range(self.random.choice([0, 0, 2, 7]))
        self.more = "".join(f", Word a{i}" for i in others)
        self.rest = "".join(f", a{i}" for i in others)
        suffix = self.pick("", "", " noexcept")
        prefixes = [
            self.pick("", "static ", "inline ", "__attribute__((noinline)) ") for _ in names
        ]
        heads = [f"Word {name}(Word n{self.more}){suffix}" for name in names]
        self.helpers = [f"{prefix}{head};" for prefix, head in zip(prefixes, heads, strict=True)]
        definitions = []
        for i, head in enumerate(heads):
            mark, count = self.mark()
            last = self.last_statement(names[(i + 1) % len(names)])
            definitions.append(f"{mark}{head} {{ {count}if (n == 0) return bottom(); {last} }}")
        start = self.name("start")
        arguments = "".join(f", {i}" for i in others)
        definitions.append(f"Word {start}(Word n) {{ return {names[0]}(n{arguments}); }}")
        return start, "\n".join(self.helpers + definitions) + "\n"


def generate(seed: int) -> Program:
    generator = TailCallGenerator(seed)
    cycles = [generator.cycle() for _ in range(4)]
    main = generator.main("".join(f'measure("{name}", {name});' for name, _ in cycles))
    return Program(PRELUDE + SUPPORT + "".join(text for _, text in cycles) + main, ".cpp")
