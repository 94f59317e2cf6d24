#include "sources/cpu/stack_unwinder.h"

#ifdef AUTOPROF_HAS_LIBDW

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "format/stacks.h"
#include "support/descriptor.h"

namespace autoprof::cpu {
namespace {

// clang-format off
#define AUTOPROF_LIBDW_FUNCTIONS(X) \
  X(elf_version) X(elf_begin) X(elf_cntl) \
  X(dwfl_begin) X(dwfl_end) X(dwfl_report_module) X(dwfl_report_end) X(dwfl_attach_state) \
  X(dwfl_getthread_frames) X(dwfl_frame_pc) \
  X(dwfl_thread_state_registers) X(dwfl_thread_state_register_pc)
// clang-format on

// NOLINTBEGIN(readability-identifier-naming): they have the library's names.
struct Libdw {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared.
#define AUTOPROF_DECLARE(name) decltype(&::name) name = nullptr;
  AUTOPROF_LIBDW_FUNCTIONS(AUTOPROF_DECLARE)
};
// NOLINTEND(readability-identifier-naming)

std::atomic<const Libdw*> libdw{nullptr};

// libdw knows one process with one thread, whose stack is each copy in turn.
constexpr pid_t kThread = 1;

/// The file is mapped and closed, so that the unwinder keeps none of the host's descriptors.
int findElf(Dwfl_Module* /*module*/, void** /*data*/, const char* path, Dwarf_Addr /*base*/,
            char** /*fileName*/, Elf** elf) {
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
  *elf = file ? libdw.load()->elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr;
  if (*elf) libdw.load()->elf_cntl(*elf, ELF_C_FDDONE);
  return -1;
}

/// The default would search the disk and ask servers, and the modules' own tables are enough.
int findNoDebugInfo(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                    Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                    GElf_Word /*crc*/, char** /*found*/) {
  return -1;
}

constexpr Dwfl_Callbacks kFileCallbacks{findElf, findNoDebugInfo, nullptr, nullptr};

const StackCopy& stackIn(void* place) {
  return **static_cast<const StackCopy**>(place);
}

pid_t nextThread(Dwfl* /*dwfl*/, void* place, void** thread) {
  return std::exchange(*thread, place) ? 0 : kThread;
}

bool readWord(Dwfl* /*dwfl*/, Dwarf_Addr address, Dwarf_Word* word, void* place) {
  const StackCopy& stack = stackIn(place);
  const uint64_t offset = address - stack.registers[StackCopy::kStackPointer];
  if (offset >= stack.bytes.size() || stack.bytes.size() - offset < sizeof *word) return false;
  std::memcpy(word, &stack.bytes[offset], sizeof *word);
  return true;
}

bool setRegisters(Dwfl_Thread* thread, void* place) {
  const auto& registers = stackIn(place).registers;
  libdw.load()->dwfl_thread_state_register_pc(thread, registers[StackCopy::kProgramCounter]);
  return libdw.load()->dwfl_thread_state_registers(thread, 0, registers.size(), registers.data());
}

constexpr Dwfl_Thread_Callbacks kThreadCallbacks{nextThread,   nullptr, readWord,
                                                 setRegisters, nullptr, nullptr};

}  // namespace

void StackUnwinder::load() {
  if (libdw) return;
  void* library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  auto functions = std::make_unique<Libdw>();
  bool hasAll = library != nullptr;
#define AUTOPROF_BIND(name) \
  hasAll = hasAll && (functions->name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name)));
  AUTOPROF_LIBDW_FUNCTIONS(AUTOPROF_BIND)
  dlerror();  // The host must not find our failure there.
  if (hasAll && functions->elf_version(EV_CURRENT) != EV_NONE) libdw = functions.release();
}

std::string StackUnwinder::whyUnavailable() {
  return libdw ? ""
               : "libdw.so.1 is not loaded; install libdw1 or elfutils, and set native_stacks from "
                 "the start";
}

struct StackUnwinder::State {
  Dwfl* dwfl = nullptr;
  bool isAttached = false;
  const StackCopy* stack = nullptr;
};

StackUnwinder::StackUnwinder() : state_(std::make_unique<State>()) {
  const Libdw& library = *libdw;
  const std::vector<Module> modules = mappedModules();
  Dwfl* dwfl = state_->dwfl = library.dwfl_begin(&kFileCallbacks);
  if (!dwfl) return;
  for (const Module& module : modules)
    library.dwfl_report_module(dwfl, module.path.c_str(), module.start, module.end);
  library.dwfl_report_end(dwfl, nullptr, nullptr);
  state_->isAttached = library.dwfl_attach_state(dwfl, nullptr, kThread, &kThreadCallbacks,
                                                 static_cast<void*>(&state_->stack));
}

StackUnwinder::~StackUnwinder() {
  libdw.load()->dwfl_end(state_->dwfl);
}

std::vector<uint64_t> StackUnwinder::callersIn(const StackCopy& stack) {
  const auto addFrame = [](Dwfl_Frame* frame, void* found) -> int {
    auto& frames = *static_cast<std::vector<uint64_t>*>(found);
    Dwarf_Addr address = 0;
    if (!libdw.load()->dwfl_frame_pc(frame, &address, nullptr)) return DWARF_CB_ABORT;
    frames.push_back(address);
    return frames.size() < frames.capacity() ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  // No exception may pass through libdw, so the room is made first.
  std::vector<uint64_t> frames;
  frames.reserve(kDeepestStack);
  state_->stack = &stack;
  if (state_->isAttached)
    libdw.load()->dwfl_getthread_frames(state_->dwfl, kThread, addFrame, &frames);
  if (!frames.empty()) frames.erase(frames.begin());
  return frames;
}

}  // namespace autoprof::cpu

#else

namespace autoprof::cpu {

struct StackUnwinder::State {};

void StackUnwinder::load() {}

std::string StackUnwinder::whyUnavailable() {
  return "autoprof was built without libdw; install libdw-dev, and build it again";
}

StackUnwinder::StackUnwinder() = default;
StackUnwinder::~StackUnwinder() = default;

std::vector<uint64_t> StackUnwinder::callersIn(const StackCopy& /*stack*/) {
  return {};
}

}  // namespace autoprof::cpu

#endif
