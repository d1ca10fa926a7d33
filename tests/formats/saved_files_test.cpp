// What a saved file may replace, who may read it, and what its readers see when it changes.
#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <lockstep/arrays.h>
#include <lockstep/graph_file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <filesystem>
#include <fstream>

#include "helpers/error_code.h"
#include "helpers/temporary_folder.h"
#include "support/input_file.h"
#include "support/new_file.h"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

// They need not exist.
constexpr u32 ann = 5001;
constexpr u32 bob = 5002;
constexpr u32 staff = 6001;
constexpr u32 guests = 6002;

constexpr const char* access_list = "system.posix_acl_access";
constexpr const char* default_list = "system.posix_acl_default";

struct ListEntry {
  u16 tag;
  u16 rights;
  u32 id = ~u32{0};
};

class SavedFiles : public ::testing::Test {
 protected:
  ~SavedFiles() override { umask(umask_); }

  std::string path_of(const std::string& name) const { return folder_.path() + "/" + name; }

  std::string make(const std::string& name, std::string_view contents, mode_t mode = 0644) const {
    std::string path = path_of(name);
    std::ofstream(path, std::ios::binary) << contents;
    chmod(path.c_str(), mode);
    return path;
  }

  static struct stat status_of(const std::string& path) {
    struct stat status{};
    EXPECT_EQ(stat(path.c_str(), &status), 0) << path;
    return status;
  }

  static std::string mode_of(const std::string& path) {
    return fmt::format("{:o}", status_of(path).st_mode & ALLPERMS);
  }

  std::string save_from(std::initializer_list<std::string> sources, const std::string& name) const {
    Audience audience;
    for (const std::string& source : sources) audience.limit_to(Audience::of_file(source));
    write_file(path_of(name), {bytes_of("new")}, audience);
    return path_of(name);
  }

  TemporaryFolder folder_;
  mode_t umask_ = umask(022);
};

TEST_F(SavedFiles, ReplaceOnlyTheirOwnKind) {
  const auto verdict = [](const std::string& path) {
    return code_of([&] { require_replaceable(path, "MAGIC", "spell"); });
  };
  EXPECT_EQ(verdict(make("same", "MAGIC words")), "no error");
  EXPECT_EQ(verdict(make("empty", "")), "no error");
  EXPECT_EQ(verdict(path_of("missing")), "no error");
  EXPECT_EQ(verdict("/dev/null"), "no error");
  EXPECT_EQ(verdict(make("short", "MAG")), "S007");
  EXPECT_EQ(verdict(make("notes", "my notes")), "S007");
  fs::create_symlink("notes", path_of("link"));
  EXPECT_EQ(verdict(path_of("link")), "S007");

  const std::string edges = make("edges.txt", "1 2\n");
  EXPECT_EQ(code_of([&] { save_graph(edges, read_graph(edges)); }), "S007");
  EXPECT_EQ(read_file(edges), "1 2\n");

  const std::vector<u32> words = {7};
  EXPECT_EQ(code_of([&] { write_array(make("text.npy", "1 2\n"), words); }), "S007");
  save_graph(path_of("graph.bin"), read_graph(edges));
  EXPECT_EQ(code_of([&] { write_array(path_of("graph.bin"), words); }), "S007");
}

TEST_F(SavedFiles, FollowALinkToAFileThatIsNotThereYet) {
  fs::create_directory(path_of("disk"));
  fs::create_symlink("disk/file", path_of("link"));
  write_file(path_of("link"), {bytes_of("new")});
  EXPECT_TRUE(fs::is_symlink(path_of("link")));
  EXPECT_EQ(read_file(path_of("disk/file")), "new");
  fs::create_symlink("loop", path_of("loop"));
  EXPECT_EQ(code_of([&] { write_file(path_of("loop"), {}); }), "S004");
}

TEST_F(SavedFiles, AreNoMoreReadableThanTheirSources) {
  const std::string open = make("open", "x", 0644);
  const std::string shared = make("shared", "x", 0640);
  const std::string secret = make("secret", "x", 0400);
  EXPECT_EQ(mode_of(save_from({open}, "a")), "644");
  EXPECT_EQ(mode_of(save_from({open, shared}, "b")), "640");
  EXPECT_EQ(mode_of(save_from({secret, shared, open}, "c")), "600");
  EXPECT_EQ(mode_of(save_from({make("all but the group", "x", 0604)}, "d")), "600");

  make("wide", "old", 0666);
  EXPECT_EQ(mode_of(save_from({open}, "wide")), "666");
  EXPECT_EQ(mode_of(save_from({secret}, "wide")), "600");
  EXPECT_EQ(mode_of(save_from({open}, "wide")), "600");

  ASSERT_EQ(mkfifo(path_of("pipe").c_str(), 0644), 0);
  EXPECT_EQ(mode_of(save_from({path_of("pipe")}, "e")), "600");
  umask(077);
  EXPECT_EQ(mode_of(save_from({shared}, "f")), "600");
}

/// The system itself says what each user may do.
class SavedFilesOfOthers : public SavedFiles {
 protected:
  void SetUp() override {
    if (chown(make("probe", "").c_str(), ann, staff) != 0) GTEST_SKIP() << "only root can act as other users";
    chmod(folder_.path().c_str(), 0777);
    if (!as(ann, staff, [&] { return access(folder_.path().c_str(), W_OK) == 0; })) {
      GTEST_SKIP() << "other users cannot reach " << folder_.path();
    }
  }

  static bool as(u32 user, u32 group, const std::function<bool()>& body) {
    const pid_t child = fork();
    if (child == 0)
      _exit(setgroups(0, nullptr) == 0 && setgid(group) == 0 && setuid(user) == 0 && body() ? 0 : 1);
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  static bool may_read(u32 user, u32 group, const std::string& path) {
    return as(user, group, [&] { return access(path.c_str(), R_OK) == 0; });
  }

  std::string make_for(u32 user, u32 group, const std::string& name, mode_t mode) const {
    std::string path = make(name, "old", mode);
    EXPECT_EQ(chown(path.c_str(), user, group), 0);
    return path;
  }

  /// The owner may read and write, and `user` may read.
  static bool share_with(u32 user, const std::string& path, const char* list, u16 group_rights = 0) {
    const struct {
      u32 version;
      std::array<ListEntry, 5> entries;
    } value{2,
            {{{ACL_USER_OBJ, 6},
              {ACL_USER, 4, user},
              {ACL_GROUP_OBJ, group_rights},
              {ACL_MASK, 4},
              {ACL_OTHER, 0}}}};
    return setxattr(path.c_str(), list, &value, sizeof value, 0) == 0;
  }
};

TEST_F(SavedFilesOfOthers, KeepTheirOwnerAndGroup) {
  const std::string path = make_for(ann, staff, "file", 0640);
  write_file(path, {bytes_of("new")});
  EXPECT_EQ(status_of(path).st_uid, ann);
  EXPECT_EQ(status_of(path).st_gid, staff);
  EXPECT_EQ(mode_of(path), "640");
}

TEST_F(SavedFilesOfOthers, OpenToNoNewGroupIfTheOldOneCannotBeKept) {
  for (const auto& [before, after] : {std::pair(0660, "600"), {0664, "644"}, {0604, "600"}}) {
    const std::string path = make_for(ann, staff, "file", before);
    EXPECT_TRUE(as(ann, guests, [&] { return code_of([&] { write_file(path, {}); }) == "no error"; }));
    EXPECT_EQ(status_of(path).st_gid, guests);
    EXPECT_EQ(mode_of(path), after);
  }
}

TEST_F(SavedFilesOfOthers, StayIfTheyAreWriteProtected) {
  for (const std::string& path : {make_for(ann, staff, "own", 0444), make_for(bob, staff, "bob's", 0644)}) {
    EXPECT_TRUE(as(ann, staff, [&] { return code_of([&] { write_file(path, {}); }) == "S004"; }));
    EXPECT_EQ(read_file(path), "old");
  }
}

TEST_F(SavedFilesOfOthers, ShowPrivateDataToNoOtherGroupOrOwner) {
  const std::string source = make_for(ann, staff, "source", 0640);
  make_for(ann, staff, "ann's", 0644);
  make_for(bob, guests, "bob's", 0644);
  EXPECT_EQ(mode_of(save_from({source}, "ann's")), "640");
  EXPECT_EQ(status_of(path_of("ann's")).st_uid, ann);
  EXPECT_FALSE(may_read(bob, guests, save_from({source}, "bob's")));
  EXPECT_EQ(mode_of(save_from({source}, "new")), "600") << "its group is not the source's";
}

TEST_F(SavedFilesOfOthers, KeepTheirAccessControlListAndGainNone) {
  const std::string listed = make_for(ann, staff, "listed", 0600);
  const std::string plain = make_for(ann, staff, "plain", 0640);
  if (!share_with(bob, listed, access_list)) GTEST_SKIP() << "this file system has no access control lists";
  write_file(listed, {bytes_of("new")});
  EXPECT_TRUE(may_read(bob, guests, listed));
  EXPECT_FALSE(may_read(bob + 1, staff, listed)) << "the mode shows the list's mask, not the group's rights";

  ASSERT_TRUE(share_with(bob, folder_.path(), default_list, 4));
  write_file(plain, {bytes_of("new")});
  EXPECT_FALSE(may_read(bob, guests, plain));
  EXPECT_TRUE(may_read(bob, guests, save_from({listed}, "from listed")));
  EXPECT_FALSE(may_read(bob + 1, status_of(path_of("from listed")).st_gid, path_of("from listed")));
  EXPECT_FALSE(may_read(bob, guests, save_from({plain}, "from plain")));
}

TEST_F(SavedFiles, AGraphThatIsOpenOutlivesItsFile) {
  const std::string path = path_of("graph");
  save_graph(path_of("other"), read_graph(make("other.txt", "z y\ny x\n")));
  save_graph(path, read_graph(make("edges.txt", "a b\nb c\n")));
  const GraphFile graph = read_graph(path);
  for (const std::string& contents : {read_file(path_of("other")), std::string()}) {
    make("graph", contents);
    const std::span<const u32> targets = graph.adjacency.outgoing().targets;
    EXPECT_THAT(std::vector(targets.begin(), targets.end()), ElementsAre(1, 2));
    EXPECT_EQ(graph.nodes[0], "a");
  }
}

TEST_F(SavedFiles, AnArrayThatIsReadOutlivesItsFile) {
  for (const std::string name : {"a.npy", "a.bin"}) {
    write_array(path_of(name), std::vector<u32>(100'000, 7));
    const LoadedArray array = read_array(path_of(name), Type::U32);
    make(name, std::string(1000, 'x'));
    EXPECT_EQ(array.elements<u32>().front(), 7U);
    EXPECT_EQ(array.elements<u32>().back(), 7U);
  }
}

TEST_F(SavedFiles, AReaderNoticesWritesButNotNewNames) {
  const auto verdict_after = [&](const std::function<void(const std::string&)>& event) {
    fs::remove(path_of("file"));
    const std::string path = make("file", "contents");
    InputFile file(path);
    // The clock of a file system may be coarse.
    const timespec made = status_of(path).st_ctim;
    while (status_of(make("clock", "tick")).st_ctim.tv_nsec == made.tv_nsec) sched_yield();
    event(path);
    return code_of([&] { MappedFile::copy_of(file); });
  };
  EXPECT_EQ(verdict_after([&](const auto&) { make("file", "less"); }), "S006");
  EXPECT_EQ(verdict_after([&](const auto&) { make("file", "more contents"); }), "S006");
  EXPECT_EQ(verdict_after([&](const auto&) { make("file", "CONTENTS"); }), "S006");
  EXPECT_EQ(verdict_after([&](const auto& path) {
              const fs::file_time_type time = fs::last_write_time(path);
              fs::last_write_time(make("file", "CONTENTS"), time);
            }),
            "S006");
  EXPECT_EQ(verdict_after([&](const auto& path) { write_file(path, {bytes_of("other")}); }), "no error");
  EXPECT_EQ(verdict_after([&](const auto& path) { fs::rename(path, path_of("moved")); }), "no error");
  EXPECT_EQ(verdict_after([&](const auto& path) { chmod(path.c_str(), 0600); }), "no error");
}

}  // namespace
}  // namespace lockstep::testing
