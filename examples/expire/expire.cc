// Packs a table's small files, and then expires its old versions.
#include <iostream>

#include <laketend/laketend.h>

int main(int argc, char** argv) {
  if (argc < 3 || argc > 4) {
    std::cerr << "usage: expire TABLE AGE [CATALOG]\n";
    return 2;
  }
  try {
    laketend::ExpireOptions expiry;
    expiry.older_than = laketend::duration_from_text(argv[2]);

    laketend::LakeOptions where;
    if (argc == 4) where.catalog = argv[3];
    laketend::Lake lake(where);

    const laketend::OptimizeReport packed = lake.optimize(argv[1]);
    std::cout << "files: " << packed.files_removed << " -> " << packed.files_added << '\n';
    const laketend::RetentionReport expired = lake.expire(argv[1], expiry);
    std::cout << "versions: " << expired.snapshots_before << " -> " << expired.snapshots_after << '\n';
    return 0;
  } catch (const laketend::Failure& failure) {
    std::cerr << "error: " << failure.what() << '\n';
    return static_cast<int>(failure.kind());
  }
}
