#include "sources/cpu/perf_ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "support/perf_event.h"

namespace autoprof::cpu {
namespace {

// Frames that lie further up the stack are lost.
constexpr uint32_t kStackBytes = 16 * 1024;

struct Register {
  unsigned perfNumber;
  unsigned dwarfNumber;
};

/// In the kernel's order.
#if defined(__aarch64__)
constexpr unsigned kPerfProgramCounter = 32;
constexpr Register kRegisters[] = {{19, 19}, {20, 20}, {21, 21}, {22, 22}, {23, 23},
                                   {24, 24}, {25, 25}, {26, 26}, {27, 27}, {28, 28},
                                   {29, 29}, {30, 30}, {31, 31}, {32, 32}};
#else
constexpr unsigned kPerfProgramCounter = 8;
constexpr Register kRegisters[] = {{0, 0},   {1, 3},   {2, 2},   {3, 1},   {4, 4},  {5, 5},
                                   {6, 6},   {7, 7},   {8, 16},  {16, 8},  {17, 9}, {18, 10},
                                   {19, 11}, {20, 12}, {21, 13}, {22, 14}, {23, 15}};
#endif

size_t pageSize() {
  return static_cast<size_t>(getpagesize());
}

/// Takes the fields of a record in turn.
class Fields {
 public:
  explicit Fields(const char* at) : at_(at) {}

  template <class Value = uint64_t>
  Value take() {
    Value value;
    std::memcpy(&value, skip(sizeof value), sizeof value);
    return value;
  }
  const char* skip(size_t bytes) { return std::exchange(at_, at_ + bytes); }

 private:
  const char* at_;
};

/// Every record has these: a sample at its start, and the others at their end.
struct Origin {
  uint32_t processId;
  uint32_t threadId;
  Nanos time;
};

std::unique_ptr<StackCopy> takeStack(Fields& fields) {
  auto stack = std::make_unique<StackCopy>();
  for (const Register& one : kRegisters) stack->registers[one.dwarfNumber] = fields.take();
  if (const uint64_t room = fields.take(); room > 0) {
    const char* bytes = fields.skip(room);
    stack->bytes.assign(bytes, bytes + std::min(fields.take(), room));
  }
  return stack;
}

}  // namespace

perf_event_attr PerfRing::attributesFor(const Demands& demands) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = demands.samples ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
  attributes.sample_period = static_cast<uint64_t>(demands.period);
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = uint64_t{1} << kPerfProgramCounter;
  if (demands.stacks) {
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = kStackBytes;
    for (const Register& one : kRegisters)
      attributes.sample_regs_user |= uint64_t{1} << one.perfNumber;
  }
  attributes.context_switch = demands.states;
  attributes.mmap = demands.samples;
  attributes.task = attributes.comm = attributes.sample_id_all = 1;
  attributes.disabled = attributes.exclude_hv = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

size_t PerfRing::smallestSize(const perf_event_attr& attributes) {
  return std::max<size_t>(pageSize(), size_t{4} * attributes.sample_stack_user);
}

PerfRing::PerfRing(const perf_event_attr& attributes, uint32_t threadId, int cpu, size_t bytes)
    : processId_(static_cast<uint32_t>(getpid())),
      period_(static_cast<Nanos>(attributes.sample_period)),
      hasStacks_(attributes.sample_stack_user > 0) {
  const Descriptor event = openPerfEvent(attributes, threadId, cpu);
  const int error = errno;
  const int file = event.get();
  if (file < 0) throw std::system_error(error, std::generic_category());
  for (bytes_ = std::max(bytes, smallestSize(attributes)); bytes_ >= smallestSize(attributes);
       bytes_ /= 2) {
    void* memory = mmap(nullptr, pageSize() + bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) continue;
    control_ = static_cast<perf_event_mmap_page*>(memory);
    ioctl(file, PERF_EVENT_IOC_ENABLE, 0);
    return;
  }
  throw std::system_error(ENOMEM, std::generic_category());
}

PerfRing::~PerfRing() {
  munmap(control_, pageSize() + bytes_);
}

void PerfRing::read(std::vector<Event>& events, Feed::Status& status) {
  const uint64_t head = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  uint64_t tail = control_->data_tail;
  status.fullness =
      std::max(status.fullness, static_cast<double>(head - tail) / static_cast<double>(bytes_));
  const char* data = reinterpret_cast<const char*>(control_) + pageSize();
  // The kernel says what it has lost only once there is room again.
  constexpr size_t kLongestPlainRecord = 512;
  const bool isFull = head - tail + kLongestPlainRecord + (hasStacks_ ? kStackBytes : 0) > bytes_;
  const size_t firstEvent = events.size();
  std::vector<char> joined;
  while (tail < head) {
    const size_t place = tail % bytes_;
    const char* record = data + place;
    const auto header = Fields(record).take<perf_event_header>();
    if (place + header.size > bytes_) {
      joined.assign(record, data + bytes_);
      joined.insert(joined.end(), data, data + (place + header.size - bytes_));
      record = joined.data();
    }
    decode(header, record + sizeof header, events, status);
    tail += std::max<size_t>(header.size, sizeof header);
    __atomic_store_n(&control_->data_tail, tail, __ATOMIC_RELEASE);
  }
  if (isFull && events.size() > firstEvent)
    status.gapSince = std::min(status.gapSince, events.back().time);
}

void PerfRing::decode(const perf_event_header& header, const char* body, std::vector<Event>& events,
                      Feed::Status& status) const {
  Fields fields(body);
  const char* end = body + header.size - sizeof header;
  const auto origin = header.type == PERF_RECORD_SAMPLE
                          ? fields.take<Origin>()
                          : Fields(end - sizeof(Origin)).take<Origin>();
  Event event;
  event.threadId = origin.threadId;
  event.time = origin.time;
  uint32_t processId = origin.processId;

  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      // A thread that is exiting has no registers of its own any more.
      if (fields.take() == PERF_SAMPLE_REGS_ABI_NONE) return;
      event.inKernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
      event.weight = period_;
      if (hasStacks_) event.stack = takeStack(fields);
      event.address =
          hasStacks_ ? event.stack->registers[StackCopy::kProgramCounter] : fields.take();
      break;
    case PERF_RECORD_SWITCH:
      event.kind = Event::Kind::SwitchIn;
      if (header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
        const bool isPreempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
        event.kind = isPreempted ? Event::Kind::Preemption : Event::Kind::Block;
      }
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      event.kind = header.type == PERF_RECORD_FORK ? Event::Kind::Start : Event::Kind::Exit;
      event.parentId = origin.threadId;
      processId = fields.take<uint32_t>();
      fields.skip(sizeof(uint32_t));
      event.threadId = fields.take<uint32_t>();
      break;
    case PERF_RECORD_COMM:
      event.kind = Event::Kind::Rename;
      fields.skip(sizeof(uint32_t));
      event.threadId = fields.take<uint32_t>();
      event.name = fields.skip(0);
      break;
    case PERF_RECORD_MMAP:
      event.kind = Event::Kind::Map;
      event.mapping = std::make_unique<CodeMapping>();
      fields.skip(2 * sizeof(uint32_t));
      event.mapping->start = fields.take();
      event.mapping->end = event.mapping->start + fields.take();
      event.mapping->offset = fields.take();
      event.mapping->path = fields.skip(0);
      if (event.mapping->path == "//anon") event.mapping->path.clear();
      break;
    case PERF_RECORD_THROTTLE:
      ++status.eventsDropped;
      return;
    case PERF_RECORD_LOST:
      fields.take();
      status.eventsDropped += fields.take();
      return;
    default:
      return;
  }
  // Before Linux 5.13, child processes inherit the event too.
  if (processId == processId_) events.push_back(std::move(event));
}

}  // namespace autoprof::cpu
