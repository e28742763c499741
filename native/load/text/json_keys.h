#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "load/text/record_syntax.h"

namespace bulkhead::load {

// Finds the value of each field in a JSON row. Safe from any thread.
class JsonKeys {
 public:
  // `fields` must outlive this. With `complete`, a key that none of them reads is a defect.
  JsonKeys(const std::vector<TextField>& fields, bool complete);

  // Fills in the JSON text of each field that the row has, or returns the row's defect.
  std::optional<std::string> Find(std::string_view row, std::span<FieldText> values, StringArena& arena) const;

 private:
  using Defect = std::optional<std::string>;

  // A key that is not exactly any field's.
  struct Stray {
    std::string_view key;
    std::string_view value;
  };

  // A key that some fields read.
  struct Key {
    // As it is written in JSON. Empty if that takes an escape.
    std::string quoted;
    std::vector<size_t> fields;
    // The key that last came after it. Rows mostly have one order, so this spares a look-up.
    mutable std::atomic<const Key*> next = nullptr;
  };

  const Key* LookUp(std::string_view quoted, std::string_view value, std::vector<Stray>& strays,
                    StringArena& arena) const;
  [[nodiscard]] bool IsUnrelated(std::string_view key) const;
  Defect Descend(size_t field, std::string_view value, FieldText& found, StringArena& arena) const;
  Defect Place(std::vector<Stray>& strays, std::string_view row, std::span<FieldText> values) const;

  const std::vector<TextField>& fields_;
  const bool complete_;
  std::vector<size_t> whole_rows_;
  std::unordered_map<std::string_view, Key> keys_;
  // Stands before a row's first key.
  Key start_;
  // The fields that have no path, by name in lower case.
  std::unordered_map<std::string, size_t> in_any_case_;
  // For each field, the skeleton of each key on its way.
  std::vector<std::vector<std::string>> skeletons_;
  // The hashes of keys that are like no field's, since most rows repeat them.
  mutable std::array<std::atomic<size_t>, 4096> unrelated_{};
};

}  // namespace bulkhead::load
