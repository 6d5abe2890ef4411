#include "laketend/lance/manifest.h"

#include <algorithm>

#include <fmt/format.h>

#include "laketend/base/error.h"
#include "laketend/base/ids.h"
#include "laketend/base/text.h"
#include "laketend/lance/file/wire.h"
#include "laketend/storage/location.h"

namespace laketend::lance {
namespace {

constexpr size_t kTrailerSize = 16;
constexpr std::string_view kMagic = "LANC";
constexpr size_t kUuidSize = 16;
constexpr int64_t kLastSecond = 253'402'300'799;  // of the year 9999

// The last value of one field, or its default.
std::string_view bytes_in(std::string_view message, uint32_t number) {
  std::string_view found;
  for (const WireField& field : WireReader(message)) {
    if (field.number == number) found = field.bytes();
  }
  return found;
}

uint64_t integer_in(std::string_view message, uint32_t number) {
  uint64_t found = 0;
  for (const WireField& field : WireReader(message)) {
    if (field.number == number) found = field.uint64();
  }
  return found;
}

DataFileEntry parse_data_file(std::string_view message) {
  DataFileEntry file;
  for (const WireField& field : WireReader(message)) {
    switch (field.number) {
      case 1:
        file.path = field.bytes();
        break;
      case 2:
        field.append_integers(file.fields);
        break;
      case 3:
        field.append_integers(file.column_indices);
        break;
      case 4:
        file.major_version = field.uint32();
        break;
      case 5:
        file.minor_version = field.uint32();
        break;
      case 6:
        file.size = field.uint64();
        break;
      case 7:
        file.base_id = field.uint32();
        break;
      default:
        file.other_fields += field.raw;
    }
  }
  if (file.path.empty()) fail(ErrorKind::kCorrupt, "a data file has no path");
  return file;
}

std::string encode_data_file(const DataFileEntry& file) {
  WireWriter out;
  out.bytes(1, file.path).packed(2, file.fields).packed(3, file.column_indices);
  out.integer(4, file.major_version).integer(5, file.minor_version).integer(6, file.size);
  if (file.base_id) out.present_integer(7, *file.base_id);
  return out.raw(file.other_fields).take();
}

DeletionFile parse_deletion_file(std::string_view message) {
  DeletionFile file;
  for (const WireField& field : WireReader(message)) {
    switch (field.number) {
      case 1:
        if (field.uint64() > 1)
          fail(ErrorKind::kRefused, "deletion files of type {} are unknown", field.uint64());
        file.is_bitmap = field.boolean();
        break;
      case 2:
        file.read_version = field.uint64();
        break;
      case 3:
        file.id = field.uint64();
        break;
      case 4:
        file.rows = field.uint64();
        break;
      case 7:
        file.base_id = field.uint32();
        break;
      default:
        file.other_fields += field.raw;
    }
  }
  return file;
}

std::string encode_deletion_file(const DeletionFile& file) {
  WireWriter out;
  out.integer(1, file.is_bitmap).integer(2, file.read_version).integer(3, file.id).integer(4, file.rows);
  if (file.base_id) out.present_integer(7, *file.base_id);
  return out.raw(file.other_fields).take();
}

IndexEntry parse_index(std::string_view message) {
  IndexEntry index;
  for (const WireField& field : WireReader(message)) {
    switch (field.number) {
      case 1:
        index.uuid = bytes_in(field.bytes(), 1);
        break;
      case 3:
        index.name = field.bytes();
        break;
      case 4:
        index.dataset_version = field.uint64();
        break;
      case 5:
        index.fragment_bitmap = field.bytes();
        break;
      case 6:
        index.details_type = bytes_in(field.bytes(), 1);
        index.details = bytes_in(field.bytes(), 2);
        break;
      case 7:
        index.version = field.int32();
        break;
      case 9:
        index.base_id = field.uint32();
        break;
      case 10:
        index.files.push_back(field.string());
        break;
      default:
        index.other_fields += field.raw;
    }
  }
  if (index.uuid.size() != kUuidSize) fail(ErrorKind::kCorrupt, "the index {} has no UUID", index.name);
  return index;
}

std::string encode_index(const IndexEntry& index) {
  WireWriter out;
  out.message(1, WireWriter().bytes(1, index.uuid)).bytes(3, index.name);
  out.integer(4, index.dataset_version).bytes(5, index.fragment_bitmap);
  out.bytes(6, WireWriter().bytes(1, index.details_type).bytes(2, index.details).str());
  if (index.version) out.present_integer(7, *index.version);
  if (index.base_id) out.present_integer(9, *index.base_id);
  for (const std::string& file : index.files) out.message(10, file);
  return out.raw(index.other_fields).take();
}

Timestamp parse_time(std::string_view message) {
  const auto seconds = static_cast<int64_t>(integer_in(message, 1));
  const uint64_t nanos = integer_in(message, 2);
  if (seconds < 0 || seconds > kLastSecond || nanos >= 1'000'000'000)
    fail(ErrorKind::kCorrupt, "its timestamp is out of range");
  return from_millis((seconds * 1000) + static_cast<int64_t>(nanos / 1'000'000));
}

// Messages that each follow their length.
class Sections {
 public:
  explicit Sections(std::string_view bytes) : bytes_(bytes), first_(bytes.size()) {}

  std::string_view at(uint64_t offset) {
    if (offset > bytes_.size() || bytes_.size() - offset < 4)
      fail(ErrorKind::kCorrupt, "a section lies outside it");
    const auto length = load_little_endian<uint32_t>(&bytes_[offset]);
    if (length > bytes_.size() - offset - 4) fail(ErrorKind::kCorrupt, "a section is cut short");
    first_ = std::min(first_, offset);
    return bytes_.substr(offset + 4, length);
  }

  std::string_view before_all() const { return bytes_.substr(0, first_); }

 private:
  std::string_view bytes_;
  uint64_t first_;
};

uint64_t append_section(std::string& file, std::string_view message) {
  if (message.size() > INT32_MAX) fail(ErrorKind::kRefused, "the manifest would be larger than 2 GB");
  const uint64_t offset = file.size();
  append_little_endian(file, static_cast<uint32_t>(message.size()));
  file += message;
  return offset;
}

// Fields that are neither offsets nor lists.
void parse_setting(const WireField& field, Manifest& manifest) {
  switch (field.number) {
    case 3:
      manifest.version = field.uint64();
      break;
    case 4:  // auxiliary data and
    case 8:  // a label, which no later version inherits
      break;
    case 5:
      manifest.schema.metadata.emplace(field.map_entry());
      break;
    case 7:
      manifest.time = parse_time(field.bytes());
      break;
    case 9:
      manifest.reader_flags = field.uint64();
      break;
    case 10:
      manifest.writer_flags = field.uint64();
      break;
    case 11:
      manifest.max_fragment_id = field.uint32();
      break;
    case 12:
      manifest.transaction_file = field.bytes();
      break;
    case 13:
      manifest.writer = bytes_in(field.bytes(), 1);
      manifest.writer_version = bytes_in(field.bytes(), 2);
      break;
    case 14:
      manifest.next_row_id = field.uint64();
      break;
    case 15:
      manifest.file_format = bytes_in(field.bytes(), 1);
      manifest.file_version = bytes_in(field.bytes(), 2);
      break;
    case 16:
      manifest.config.emplace(field.map_entry());
      break;
    case 18:
      manifest.bases[static_cast<uint32_t>(integer_in(field.bytes(), 1))] = {
          std::string(bytes_in(field.bytes(), 4)), integer_in(field.bytes(), 3) != 0, field.string()};
      break;
    case 20:
      manifest.branch = field.string();
      break;
    case 24:
      manifest.max_field_id = field.int32();
      break;
    default:
      manifest.other_fields += field.raw;
  }
}

std::string folder_of(std::string_view root, const Manifest& manifest, std::optional<uint32_t> base_id,
                      std::string_view name) {
  if (!base_id) return join_location(root, name);
  const auto base = manifest.bases.find(*base_id);
  if (base == manifest.bases.end() || base->second.path.empty())
    fail(ErrorKind::kCorrupt, "version {} lacks the base path {}, which it uses", manifest.version, *base_id);
  const std::string& path = base->second.path;
  const std::string folder = normalize_location(scheme_of(path).empty() ? path : percent_decode(path));
  return base->second.is_table ? join_location(folder, name) : folder;
}

}  // namespace

std::vector<std::string> IndexEntry::file_names() const {
  std::vector<std::string> names;
  for (const std::string& file : files) names.emplace_back(bytes_in(file, 1));
  return names;
}

std::string new_index_uuid() {
  std::string bytes;
  append_little_endian(bytes, random_bits());
  append_little_endian(bytes, random_bits());
  // As version 4.
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return bytes;
}

uint64_t Manifest::next_fragment_id() const {
  uint64_t next = max_fragment_id ? uint64_t{*max_fragment_id} + 1 : 0;
  for (const Fragment& fragment : fragments) next = std::max(next, fragment.id + 1);
  return next;
}

Fragment parse_fragment(std::string_view message) {
  Fragment fragment;
  for (const WireField& field : WireReader(message)) {
    switch (field.number) {
      case 1:
        fragment.id = field.uint64();
        break;
      case 2:
        fragment.files.push_back(parse_data_file(field.bytes()));
        break;
      case 3:
        fragment.deletions = parse_deletion_file(field.bytes());
        break;
      case 4:
        fragment.physical_rows = field.uint64();
        break;
      case 5:
        fragment.row_ids = field.string();
        break;
      case 7:
        fragment.updated_at = field.string();
        break;
      case 9:
        fragment.created_at = field.string();
        break;
      default:
        fragment.other_fields += field.raw;
    }
  }
  // A row's address is two 32-bit numbers.
  if (std::max({fragment.id, fragment.physical_rows, fragment.deleted_rows()}) > UINT32_MAX)
    fail(ErrorKind::kCorrupt, "fragment {} has an id or a row count beyond 32 bits", fragment.id);
  return fragment;
}

std::string encode_fragment(const Fragment& fragment) {
  WireWriter out;
  out.integer(1, fragment.id);
  for (const DataFileEntry& file : fragment.files) out.message(2, encode_data_file(file));
  if (fragment.deletions) out.message(3, encode_deletion_file(*fragment.deletions));
  out.integer(4, fragment.physical_rows);
  if (fragment.row_ids) out.present_bytes(5, *fragment.row_ids);
  if (fragment.updated_at) out.present_bytes(7, *fragment.updated_at);
  if (fragment.created_at) out.present_bytes(9, *fragment.created_at);
  return out.raw(fragment.other_fields).take();
}

Manifest parse_manifest(std::string_view file, std::vector<std::string_view>* fragment_messages) {
  if (file.size() < kTrailerSize || !file.ends_with(kMagic))
    fail(ErrorKind::kCorrupt, "it is not a Lance manifest");
  const size_t trailer = file.size() - kTrailerSize;
  Sections sections(file.substr(0, trailer));
  Manifest manifest;
  std::vector<std::string_view> fields;
  for (const WireField& field : WireReader(sections.at(load_little_endian<uint64_t>(&file[trailer])))) {
    if (field.number == 1) {
      fields.push_back(field.bytes());
    } else if (field.number == 2 && fragment_messages != nullptr) {
      fragment_messages->push_back(field.bytes());
    } else if (field.number == 2) {
      manifest.fragments.push_back(parse_fragment(field.bytes()));
    } else if (field.number == 6) {
      for (const WireField& index : WireReader(sections.at(field.uint64()))) {
        if (index.number == 1) manifest.indexes.push_back(parse_index(index.bytes()));
      }
    } else if (field.number == 21 || field.number == 23) {
      manifest.transaction = sections.at(field.uint64());
      manifest.has_old_transaction_field = field.number == 21;
    } else {
      parse_setting(field, manifest);
    }
  }
  manifest.schema.fields = parse_fields(fields);
  manifest.preamble = sections.before_all();
  return manifest;
}

std::string encode_manifest(const Manifest& manifest) {
  std::string file = manifest.preamble;
  WireWriter out;
  for (const std::string& field : encode_fields(manifest.schema.fields)) out.message(1, field);
  for (const Fragment& fragment : manifest.fragments) out.message(2, encode_fragment(fragment));
  out.integer(3, manifest.version);
  for (const auto& [key, value] : manifest.schema.metadata) out.map_entry(5, key, value);
  if (!manifest.indexes.empty()) {
    WireWriter section;
    for (const IndexEntry& index : manifest.indexes) section.message(1, encode_index(index));
    out.present_integer(6, append_section(file, section.str()));
  }
  const int64_t millis = to_millis(manifest.time);
  out.message(7, WireWriter().integer(1, millis / 1000).integer(2, millis % 1000 * 1'000'000));
  out.integer(9, manifest.reader_flags).integer(10, manifest.writer_flags);
  if (manifest.max_fragment_id) out.present_integer(11, *manifest.max_fragment_id);
  out.bytes(12, manifest.transaction_file);
  out.bytes(13, WireWriter().bytes(1, manifest.writer).bytes(2, manifest.writer_version).str());
  out.integer(14, manifest.next_row_id);
  out.bytes(15, WireWriter().bytes(1, manifest.file_format).bytes(2, manifest.file_version).str());
  for (const auto& [key, value] : manifest.config) out.map_entry(16, key, value);
  for (const auto& [id, base] : manifest.bases) out.message(18, base.message);
  if (manifest.branch) out.present_bytes(20, *manifest.branch);
  if (manifest.transaction)
    out.present_integer(manifest.has_old_transaction_field ? 21 : 23,
                        append_section(file, *manifest.transaction));
  if (manifest.max_field_id) out.present_integer(24, *manifest.max_field_id);

  const uint64_t offset = append_section(file, out.raw(manifest.other_fields).str());
  append_little_endian(file, offset);
  append_little_endian(file, uint16_t{0});
  append_little_endian(file, uint16_t{2});
  file += kMagic;
  return file;
}

std::string data_location(std::string_view root, const Manifest& manifest, const DataFileEntry& file) {
  return join_location(folder_of(root, manifest, file.base_id, "data"), file.path);
}

std::string deletion_location(std::string_view root, const Manifest& manifest, const Fragment& fragment) {
  const DeletionFile& file = fragment.deletions.value();
  return join_location(
      folder_of(root, manifest, file.base_id, "_deletions"),
      fmt::format("{}-{}-{}.{}", fragment.id, file.read_version, file.id, file.is_bitmap ? "bin" : "arrow"));
}

std::string index_folder(std::string_view root, const Manifest& manifest, const IndexEntry& index) {
  return join_location(folder_of(root, manifest, index.base_id, "_indices"), format_uuid(index.uuid));
}

std::string transaction_location(std::string_view root, std::string_view name) {
  return join_location(join_location(root, "_transactions"), name);
}

}  // namespace laketend::lance
