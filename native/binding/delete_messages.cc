#include "binding/delete_messages.h"

#include "binding/values.h"

namespace bulkhead::binding {

std::optional<load::DeleteSpec> ToDeleteSpec(Napi::Value deletes) {
  if (deletes.IsUndefined()) return std::nullopt;
  const auto column = [&](const char* name) {
    const Napi::Value position = Field(deletes, name);
    return position.IsUndefined() ? std::nullopt : std::optional(ToUint32(position));
  };
  return load::DeleteSpec{ToUint32(Field(deletes, "idColumn")), column("storedColumn"), column("talliedColumn"),
                          ToText(Field(deletes, "repeatMessage"))};
}

Napi::Value DeletesToJs(Napi::Env env, const load::DeletedRows& piece) {
  auto deleted = Napi::Array::New(env);
  for (const auto& [group, rows] : piece.groups) {
    auto message = Napi::Object::New(env);
    message.Set("number", group);
    message.Set("rows", Napi::Buffer<char>::Copy(env, rows.data(), rows.size()));
    deleted.Set(deleted.Length(), message);
  }
  auto result = Napi::Object::New(env);
  result.Set("groups", deleted);
  result.Set("tally", piece.tally);
  return result;
}

}  // namespace bulkhead::binding
