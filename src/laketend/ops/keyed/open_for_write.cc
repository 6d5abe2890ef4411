#include "laketend/ops/keyed/open_for_write.h"

#include <algorithm>

#include "laketend/base/text.h"
#include "laketend/formats/registry/registry.h"
#include "laketend/input/input.h"
#include "laketend/keyed/rules/primary_key.h"
#include "laketend/storage/location.h"
#include "laketend/storage/open_store.h"
#include "laketend/table/state/state.h"

namespace laketend::ops {
namespace {

// A vacuum would take other files in the table's folder for orphans.
bool is_vacant(const Format& format, Store& store, const std::string& location) {
  const auto entry = store.stat(location);
  if (entry && entry->kind == EntryKind::kFile) return false;
  return std::ranges::all_of(store.list_sorted(location), [&](const Entry& found) {
    const std::string_view name = name_of(found.location);
    return name == format.layout().metadata_folder || name == kStateFolder || name.starts_with('.');
  });
}

TableDefinition definition_for(const WriteOptions& options) {
  TableDefinition definition{.fields = options.input->infer_schema(options.key).fields};
  for (const size_t column : keyed::resolve_key(definition.fields, options.key))
    definition.key.push_back(definition.fields[column].name);
  options.input->read({definition.fields, definition.key}, [](const input::Batch&) {});
  return definition;
}

}  // namespace

OpenedForWrite open_for_write(Runtime& runtime, const TableSource& source, const std::string& name,
                              const WriteOptions& options) {
  std::string absence;
  try {
    return {open_target(runtime, source, name)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound || options.kind != WriteKind::kUpsert || source.has_catalog())
      throw;
    absence = error.what();
  }
  const std::string location = table_label(source, name);
  const CreatingFormat& format = registry::format_for_new_tables();
  for (const Format* other : registry::formats()) {
    const std::string_view suffix = other->layout().name_suffix;
    if (other->name() == format.name() || suffix.empty() || !to_lower(location).ends_with(suffix)) continue;
    fail(ErrorKind::kRefused,
         "{} does not exist, and its name ends in {} like that of a {} table, but upsert creates only {} "
         "tables; "
         "choose a name without that ending",
         location, suffix, other->name(), format.name());
  }
  if (options.key.empty())
    fail(ErrorKind::kUsage, "{}{} To create the table, name its key with --key COLUMN", absence,
         absence.ends_with('?') ? "" : ".");
  const auto store = open_store(runtime);
  try {
    if (!is_vacant(format, *store, location))
      fail(ErrorKind::kRefused, "{} is no table, and holds other files; create the table in an empty folder",
           location);
    return {{format.create(runtime, store, location, definition_for(options))}, true};
  } catch (const Error& error) {
    // Another writer may have come first.
    const bool may_have_lost = error.kind() == ErrorKind::kRefused || error.kind() == ErrorKind::kConflict;
    if (!may_have_lost || !format.is_table(*store, location)) throw;
  }
  return {open_target(runtime, source, name)};
}

}  // namespace laketend::ops
