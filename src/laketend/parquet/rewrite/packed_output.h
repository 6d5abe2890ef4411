#pragma once

#include <span>

#include "laketend/parquet/rewrite/bundle.h"
#include "laketend/parquet/write/file_sequence.h"
#include "laketend/parquet/write/heritage.h"

namespace laketend::parquet {

// Cuts a stream of row groups into files, and tracks which inputs went into which.
class PackedOutput {
 public:
  // `first` are the first pieces to be written, from which the layout and the codec are chosen.
  PackedOutput(Store& store, const RewriteTask& task, std::span<const Piece> first);

  const Layout& layout() const { return layout_; }
  Codec codec() const { return codec_; }
  const Heritage& heritage() const { return heritage_; }

  // Maps the pieces' inputs onto the layout.
  void admit(std::span<const Piece> pieces);
  // `pieces` are those that begin in this row group.
  void write(EncodedRowGroup row_group, std::span<const Piece> pieces);
  std::vector<RewriteResult::Group> finish();

 private:
  Codec choose_codec(std::span<const Piece> first);

  uint64_t target_size_;
  Layout layout_;
  Heritage heritage_;
  Codec codec_;
  FileSequence files_;
  std::vector<RewriteResult::Group> groups_;
  std::vector<size_t> group_of_file_;
};

}  // namespace laketend::parquet
