#include "fuzz/memory_store.h"
#include "fuzz/targets.h"
#include "laketend/base/runtime.h"
#include "laketend/lance/fragments.h"
#include "laketend/lance/open.h"
#include "laketend/lance/refs.h"
#include "laketend/lance/sequences.h"

namespace laketend::fuzz {
namespace {

// The input is a table's only manifest.
void manifest(std::string_view input) {
  const lance::Manifest parsed = lance::parse_manifest(input);
  const std::string written = lance::encode_manifest(parsed);
  const lance::Manifest again = lance::parse_manifest(written);
  require(again.fragments == parsed.fragments && again.indexes == parsed.indexes &&
              again.config == parsed.config && again.other_fields == parsed.other_fields,
          "a manifest is written as it was read");

  static Runtime runtime({.threads = 1});
  const auto store = make_memory_store();
  store->put("/t/_versions/" + std::to_string(parsed.version) + ".manifest", input);
  const auto table = lance::open(runtime, store, "/t");
  FileUses uses;
  table->retention().trace(table->history(), uses);
  const auto head = table->head();
  head->support_files();
  for (const std::vector<size_t>& files : head->native_files()->plan(1 << 20).tasks)
    head->native_files()->task(files);
  table->retention().policy();
}

// The input is a kind, a number of rows and a sequence.
void sequence(std::string_view input) {
  const auto kind = static_cast<lance::Sequence::Kind>(take_byte(input) % 2);
  const uint64_t rows = take_byte(input);
  const auto parsed = lance::Sequence::parse(kind, input, rows);
  require(lance::Sequence::parse(kind, parsed.encode(), rows).runs() == parsed.runs(),
          "a sequence is written as it was read");
}

void deletions(std::string_view input) {
  const parquet::RowSet rows = lance::parse_deletions(std::string(input), !input.starts_with("ARROW"));
  require(rows.count(0, uint64_t{1} << 32) == rows.size(), "positions have 32 bits");
}

void ref(std::string_view input) { lance::parse_ref(input, input.contains("parent")); }

}  // namespace

std::vector<Target> targets() {
  return {{"lance_manifest", manifest},
          {"lance_sequence", sequence},
          {"lance_deletions", deletions},
          {"lance_ref", ref}};
}

}  // namespace laketend::fuzz
