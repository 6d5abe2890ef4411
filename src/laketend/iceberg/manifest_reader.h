#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "laketend/iceberg/layout.h"
#include "laketend/iceberg/manifest.h"
#include "laketend/iceberg/metadata.h"

namespace laketend {
class Runtime;
class Store;
}  // namespace laketend

namespace laketend::iceberg {

// How much of each entry to keep. Metrics are most of a manifest, and only rewriting it needs them all.
struct EntryDetail {
  bool everything = false;
  std::vector<int32_t> metrics_of;  // otherwise, the null counts and bounds of these columns
};

using ManifestVisitor = std::function<void(ManifestFile&)>;
using EntryVisitor = std::function<void(ManifestEntry&)>;

// Visitors may move from what they are given.
void parse_manifest_list(std::string_view bytes, const ManifestVisitor& visit);
// Visits the live entries.
void parse_manifest(std::string_view bytes, const ManifestFile& manifest, const Metadata& metadata,
                    const EntryDetail& detail, const EntryVisitor& visit);

// One state of a table, and the way to its files. Errors name the file.
struct TableFiles {
  Runtime* runtime = nullptr;
  Store* store = nullptr;
  MetadataPtr metadata;
  Layout layout;

  void for_each_manifest(const SnapshotInfo& snapshot, const ManifestVisitor& visit) const;
  std::vector<ManifestFile> manifests(const SnapshotInfo& snapshot) const;
  void for_each_entry(const ManifestFile& manifest, const EntryDetail& detail,
                      const EntryVisitor& visit) const;

  // Runs work that reads and decodes one file an index, on enough threads for the cores and the store.
  void in_parallel(size_t count, const std::function<void(size_t)>& work) const;
};

}  // namespace laketend::iceberg
