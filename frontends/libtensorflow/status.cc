#include "frontends/libtensorflow/status.h"

#include <algorithm>
#include <new>

#include "tensorflow/c/c_api.h"

namespace tenon::capi {

void report_exception(TF_Status* status) noexcept {
  if (status == nullptr) return;
  try {
    const Status failure = current_status();
    *status = {static_cast<TF_Code>(failure.code()), std::string(failure.message())};
  } catch (const std::bad_alloc&) {
    *status = {TF_RESOURCE_EXHAUSTED};
  } catch (...) {
    *status = {TF_INTERNAL};
  }
}

void expect_empty(const TF_Buffer* buffer) {
  if (required(buffer, "the buffer").data != nullptr) invalid("the buffer to fill is not empty");
}

void fill(TF_Buffer* buffer, std::string_view bytes) {
  expect_empty(buffer);
  char* copy = new char[bytes.size()];
  std::ranges::copy(bytes, copy);
  *buffer = {copy, bytes.size(),
             [](void* data, size_t /*length*/) { delete[] static_cast<char*>(data); }};
}

}  // namespace tenon::capi

using namespace tenon::capi;

const char* TF_Version() { return TENON_TF_VERSION; }

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  status->code = code;
  guarded(nullptr, [&] { status->message = code != TF_OK && message != nullptr ? message : ""; });
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return guarded(nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    fill(buffer.get(), {static_cast<const char*>(bytes), length});
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}
