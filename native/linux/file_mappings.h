#ifndef PROCTABLE_LINUX_FILE_MAPPINGS_H_
#define PROCTABLE_LINUX_FILE_MAPPINGS_H_

#include <string>
#include <vector>

#include "linux/file_parse.h"
#include "linux/procfs.h"

namespace proctable {

// Replaces `files` with those that `task`, such as "123/", has mapped. Without `needs_paths` their
// paths may be left out.
Error ListMappedFiles(const Procfs& proc, const std::string& task, bool needs_paths,
                      std::vector<MappedFile>& files);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_FILE_MAPPINGS_H_
