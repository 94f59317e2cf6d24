"""Generates nests of OpenMP constructs with marks at random.

All work is atomic addition to one sum, so the result does not depend on the schedule.
"""

from collections.abc import Callable

from program import PRELUDE, Generator, Program

SUPPORT = """
Word sum;
inline void add(Word term) { __atomic_fetch_add(&sum, term, __ATOMIC_RELAXED); }
"""


def pragma(text: str) -> str:
    return f"\n#pragma omp {text}\n"


class OpenMpGenerator(Generator):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.calls: list[str] = []
        self.is_template = False

    def work(self) -> str:
        return f"add({self.number()});"

    def statement(self, depth: int) -> str:
        if depth == 0:
            return (
                self.random.choice(self.calls) if self.calls and self.chance(0.3) else self.work()
            )
        kinds: list[Callable[[str], str]] = [
            self.block,
            self.nest,
            self.nest,
            self.sections,
            self.task,
            self.parallel,
            lambda body: self.leaf_construct() + body,
            lambda body: self.leaf_construct() + body,
        ]
        return self.random.choice(kinds)(self.statement(depth - 1))

    def parallel(self, body: str) -> str:
        one = pragma(self.pick("single", "master")) + self.block(body)
        return pragma("parallel num_threads(2)") + f"{self.bare_mark()}{{ {one} }}"

    def loops(self, count: int, body: str) -> str:
        """A perfect nest, in which only the innermost loop has room for a count."""
        index = self.name("i")
        text = self.loop(f"for (int {index} = 0; {index} < 2; ++{index})", f"add({index}); {body}")
        for _ in range(count - 1):
            index = self.name("i")
            inner = self.pick(text, f"{self.bare_mark()}{{ {text} }}")
            text = f"{self.bare_mark()}for (int {index} = 0; {index} < 2; ++{index}) {inner}"
        return text

    def nest(self, body: str) -> str:
        directive = self.pick(
            "parallel for num_threads(2)",
            "parallel for schedule(static, 1) num_threads(2)",
            "taskloop",
        )
        merged = self.random.randint(1, 2)
        loops = self.loops(self.random.randint(merged, 2), body)
        return pragma(f"{directive} collapse({merged})") + loops

    def sections(self, body: str) -> str:
        parts = "".join(pragma("section") + self.block(part) for part in (body, self.work()))
        return pragma("parallel sections num_threads(2)") + f"{self.bare_mark()}{{ {parts} }}"

    def task(self, body: str) -> str:
        if self.chance(0.5):
            return pragma("taskgroup") + f"{{ {pragma('task')}{self.block(body)} }}"
        # Clang itself miscompiles loops and most directives in untied tasks.
        point = self.pick("", pragma("taskwait"), pragma("task") + self.work() + pragma("taskwait"))
        inner = self.block(self.block(self.work()) + point + self.block(self.work()))
        return f"{{ {pragma('task untied')}{{ {inner} }}{pragma('taskwait')} {body} }}"

    def leaf_construct(self) -> str:
        """One that allows little or nothing inside it."""
        kind = self.random.randrange(7)
        if kind == 0:
            operation = f"{self.bare_mark()}{{ old = sum; sum += 3; }}"
            return f"{{ Word old; {pragma('atomic capture')}{operation} }}"
        if kind == 1:
            return pragma("critical") + self.block(self.work())
        if kind == 2:
            directive = self.pick("simd", "parallel for simd num_threads(2)", "unroll partial(2)")
            return pragma(directive) + self.loops(1, "")
        if kind == 3:
            directive = self.pick("tile sizes(2, 2)", "parallel for ordered(2) num_threads(2)")
            return pragma(directive) + self.loops(2, "")
        # Clang rejects `scan` in a template.
        if kind == 4 and not self.is_template:
            halves = [f"{self.bare_mark()}{{ {text} }}" for text in ("total += i;", "add(total);")]
            loop = (
                f"for (int i = 0; i < 3; ++i) {{ {pragma('scan inclusive(total)').join(halves)} }}"
            )
            directive = pragma("parallel for reduction(inscan, +: total) num_threads(1)")
            return f"{{ Word total = 0; {directive}{self.bare_mark()}{loop} }}"
        region = self.bare_mark() + "{ result += 4; }"
        if kind == 5:
            region = f"{self.bare_mark()}{{ {pragma('parallel num_threads(1)')}{region} }}"
        return f"{{ Word result = 0; {pragma('target map(tofrom: result)')}{region} add(result); }}"

    def function(self) -> str:
        name = self.name("f")
        mark, count = self.mark()
        self.is_template = self.chance(0.4)
        body = self.statement(self.random.randint(1, 3))
        self.calls.append(f"{name}<int>(); {name}<char>();" if self.is_template else f"{name}();")
        head = "template <class> " if self.is_template else ""
        return f"{head}{mark}void {name}() {{ {count}{body} }}\n"


def generate(seed: int) -> Program:
    generator = OpenMpGenerator(seed)
    functions = "".join(generator.function() for _ in range(5))
    calls = "".join(generator.calls)
    in_team = f"{pragma('parallel num_threads(2)')}{pragma('single')}{{ {calls} }}"
    main = generator.main(f'{calls}{in_team} printf("%lu\\n", sum);')
    flags = ["-fopenmp", "-fopenmp-version=51"]
    return Program(PRELUDE + SUPPORT + functions + main, ".cpp", flags, ["-l:libomp.so.5"])
