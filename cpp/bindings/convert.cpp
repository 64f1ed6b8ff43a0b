#include "bindings/convert.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <thread>

namespace ols::python {

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kSignalInterval{50};

Clock::time_point& last_check() {
  thread_local Clock::time_point time;
  return time;
}

template <class Acquire>
void acquire_or_sleep(const Acquire& acquire) noexcept {
  try {
    acquire();
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void check_signals() {
  if (Clock::now() - last_check() < kSignalInterval) return;
  std::optional<py::gil_scoped_acquire> gil;
  acquire_or_sleep([&] { gil.emplace(); });
  last_check() = Clock::now();
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Type checked_type(const py::array& array, Index rows, Index most_axes) {
  const std::optional<Type> type = type_of(array);
  if (!type) throw py::type_error("the core cannot read this dtype");
  if (array.ndim() < 1 || array.ndim() > most_axes || array.shape(0) != rows) {
    throw py::value_error("the array has the wrong shape");
  }
  return *type;
}

}  // namespace

WithoutGil::~WithoutGil() {
  acquire_or_sleep([&] { PyEval_RestoreThread(state_); });
}

std::optional<Type> type_of(const py::array& array) {
  constexpr char kForeignOrder = std::endian::native == std::endian::little ? '>' : '<';
  constexpr std::array kSigned{Type::i8, Type::i16, Type::i32, Type::i64};
  constexpr std::array kUnsigned{Type::u8, Type::u16, Type::u32, Type::u64};
  const py::dtype dtype = array.dtype();
  const auto size = static_cast<unsigned>(dtype.itemsize());
  if (dtype.byteorder() == kForeignOrder || size > sizeof(double)) return {};
  switch (dtype.kind()) {
    case 'f':
      if (size < sizeof(float)) return {};
      return size == sizeof(float) ? Type::f32 : Type::f64;
    case 'i':
      return kSigned[std::countr_zero(size)];
    case 'u':
    case 'b':
      return kUnsigned[std::countr_zero(size)];
    default:
      return {};
  }
}

Column column_of(const py::array& array, Index rows) {
  const Type type = checked_type(array, rows, 1);
  return {static_cast<const char*>(array.data()), array.strides(0), type};
}

void append_strips(const py::array& array, Index rows, std::vector<Strip>& strips) {
  const Type type = checked_type(array, rows, 2);
  const auto* data = static_cast<const char*>(array.data());
  const Index stride = array.strides(0);
  const Index count = array.ndim() == 2 ? array.shape(1) : 1;
  const Index step = array.ndim() == 2 ? array.strides(1) : 0;
  const bool row_major = count > 1 && rows > 0 && step == size_of(type) && stride > 0;
  const char* end = row_major ? data + (rows - 1) * stride + count * step : nullptr;
  if (count > 0) strips.push_back({{data, stride, type}, count, step, end});
}

Executor interruptible(int threads) {
  last_check() = Clock::now();
  return Executor(threads, check_signals);
}

}  // namespace ols::python
