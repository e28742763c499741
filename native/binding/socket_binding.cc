// What handing a socket to another thread needs. src/common/descriptors.ts is the other side.
#include <fcntl.h>
#include <sys/socket.h>

#include "binding/exports.h"
#include "binding/values.h"

namespace bulkhead::binding {
namespace {

Napi::Value HangUp(const Napi::CallbackInfo& info) {
  shutdown(static_cast<int>(ToUint32(info[0])), SHUT_RDWR);
  return info.Env().Undefined();
}

Napi::Value CopyDescriptor(const Napi::CallbackInfo& info) {
  const int copy = fcntl(static_cast<int>(ToUint32(info[0])), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw Error(ErrorKind::kLimitExceeded, "The server has too many open files");
  return Napi::Number::New(info.Env(), copy);
}

const Exports kExports{{"hangUp", HangUp}, {"copyDescriptor", CopyDescriptor}};

}  // namespace
}  // namespace bulkhead::binding
