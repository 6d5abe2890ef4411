#include "laketend/input/encoding.h"

#include <algorithm>
#include <cerrno>

#include <arrow/util/utf8.h>
#include <iconv.h>

#include "laketend/base/error.h"
#include "laketend/base/text.h"
#include "laketend/base/units.h"
#include "laketend/input/misfit.h"

namespace laketend::input {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Empty if the text does not start like UTF-16 or UTF-32. Without a mark, the zero bytes of ASCII tell.
std::string_view wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (bytes.size() < 4) return {};
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return {};
}

// Nearly any bytes are valid Windows-1252, so the text must also look like it: a Western language has no long
// runs of bytes outside ASCII, and none that happen to be UTF-8.
void require_western(std::string_view bytes, const std::string& name) {
  constexpr ptrdiff_t kLongestWesternRun = 3;
  std::optional<size_t> first_invalid;
  bool is_western = true;
  for (auto run = bytes.begin(); (run = std::find_if_not(run, bytes.end(), is_ascii)) != bytes.end();) {
    const auto end = std::find_if(run, bytes.end(), is_ascii);
    const bool is_utf8 = is_valid_utf8({run, end});
    if (!is_utf8 && !first_invalid) first_invalid = run - bytes.begin();
    is_western &= !is_utf8 && end - run <= kLongestWesternRun;
    run = end;
  }
  if (is_western) return;
  fail(ErrorKind::kRefused,
       "{}: the text is not UTF-8, and the file does not look like Windows-1252 either; save it as UTF-8, or "
       "name its encoding with --encoding",
       line_of(name, 1 + count_line_ends(bytes.substr(0, first_invalid.value_or(0)))));
}

Content converted(std::string_view bytes, const std::string& encoding, const std::string& name) {
  const iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  // A suffix such as //IGNORE would drop characters.
  const bool is_known = reinterpret_cast<intptr_t>(opened) != -1;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(is_known ? opened : nullptr, iconv_close);
  if (!is_known || encoding.contains('/'))
    fail(ErrorKind::kUsage, "there is no encoding called {}", shown(encoding));

  Spool spool;
  std::string piece(64 * kKiB, '\0');
  char* in = const_cast<char*>(bytes.data());
  size_t in_left = bytes.size();
  for (bool is_last = false; !is_last;) {
    // The last call gives what the converter held back to see whether an accent follows.
    is_last = in_left == 0;
    char* out = piece.data();
    size_t out_left = piece.size();
    const bool stopped = iconv(opened, is_last ? nullptr : &in, &in_left, &out, &out_left) == SIZE_MAX;
    const bool is_invalid = stopped && errno != E2BIG;
    spool.append({piece.data(), out});
    if (is_invalid) {
      fail(ErrorKind::kRefused, "{}: the text is not valid {}; if it has another encoding, pass --encoding",
           line_of(name, 1 + count_line_ends(spool.finish().bytes)), encoding);
    }
  }
  return spool.finish();
}

Content decoded(const Content& content, const std::string& encoding, const std::string& name) {
  const std::string_view bytes = content.bytes;
  if (!encoding.empty()) return converted(bytes, encoding, name);
  if (const auto wide = wide_encoding(bytes); !wide.empty()) return converted(bytes, std::string(wide), name);
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(bytes)) return content;
  if (bytes.starts_with(kByteOrderMark)) return converted(bytes, "UTF-8", name);
  require_western(bytes, name);
  return converted(bytes, "Windows-1252", name);
}

}  // namespace

Content to_utf8(const Content& content, const std::string& encoding, const std::string& name) {
  Content text = decoded(content, encoding, name);
  while (text.bytes.starts_with(kByteOrderMark)) text.bytes.remove_prefix(kByteOrderMark.size());
  return text;
}

int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    count += int{text[i] == '\n' || (text[i] == '\r' && (i + 1 == text.size() || text[i + 1] != '\n'))};
  }
  return count;
}

}  // namespace laketend::input
