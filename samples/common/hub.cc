#include "hub.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <regex>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace samples {
namespace {

namespace fs = std::filesystem;

std::string environment(const char* name, const std::string& otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

fs::path cache_folder() {
  const std::string caches = environment("XDG_CACHE_HOME", environment("HOME", ".") + "/.cache");
  return fs::path(environment("TENON_CACHE", caches + "/tenon")) / "hub";
}

struct Download {
  std::string name;
  std::string bytes;
  std::string checksum;
  int percent = -1;  // as last drawn
};

size_t on_bytes(char* data, size_t /*one*/, size_t size, Download* download) {
  download->bytes.append(data, size);
  return size;
}

// The hub gives the checksum as X-Linked-ETag when it redirects, and the ETag that follows is then
// the storage's own.
size_t on_header(char* data, size_t /*one*/, size_t size, Download* download) {
  static const std::regex kTag(R"re((x-linked-)?etag: *(?:W/)?"(\w+)"\s*)re", std::regex::icase);
  const std::string line(data, size);
  std::smatch match;
  if (std::regex_match(line, match, kTag) && (match[1].matched || download->checksum.empty()))
    download->checksum = match[2];
  return size;
}

// A log gets only the full bar.
int on_progress(Download* download, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  if (total == 0 || download->bytes.empty()) return 0;
  const int percent = static_cast<int>(100 * done / total);
  if (percent == download->percent || (percent < 100 && isatty(STDERR_FILENO) == 0)) return 0;
  download->percent = percent;
  std::cerr << absl::StrFormat("\r%s [%-25s] %3d%% of %.1f MB", download->name,
                               std::string(percent / 4, '#'), percent,
                               static_cast<double>(total) / 1e6);
  return 0;
}

// SHA-256 for a large file, and Git's id for a small one.
bool has_checksum(const std::string& bytes, const std::string& checksum) {
  const bool is_git = checksum.size() == 40;
  const std::string hashed_first = is_git ? "blob " + std::to_string(bytes.size()) + '\0' : "";
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestInit(hash.get(), is_git ? EVP_sha1() : EVP_sha256());
  EVP_DigestUpdate(hash.get(), hashed_first.data(), hashed_first.size());
  EVP_DigestUpdate(hash.get(), bytes.data(), bytes.size());
  EVP_DigestFinal(hash.get(), digest.data(), &size);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size}) == checksum;
}

std::string fetch(const std::string& repository, const std::string& file) {
  const std::string hub = environment("HF_ENDPOINT", "https://huggingface.co");
  const std::string url = hub + "/" + repository + "/resolve/main/" + file;
  Download download{.name = file};
  std::array<char, CURL_ERROR_SIZE> reason{};
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption name, auto value) { curl_easy_setopt(curl.get(), name, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_ERRORBUFFER, reason.data());
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 300L);
  set(CURLOPT_WRITEFUNCTION, on_bytes);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_NOPROGRESS, 0L);
  for (const CURLoption data : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA})
    set(data, &download);

  // Some mirrors give the checksum only in answer to HEAD.
  set(CURLOPT_NOBODY, 1L);
  CURLcode code = curl_easy_perform(curl.get());
  set(CURLOPT_HTTPGET, 1L);
  if (code == CURLE_OK || !download.checksum.empty()) code = curl_easy_perform(curl.get());
  if (download.percent >= 0) std::cerr << '\n';
  const std::string failure = "cannot fetch " + file + " of " + repository + " from " + hub + ": ";
  if (code != CURLE_OK) throw DownloadError(failure + reason.data());
  if (!has_checksum(download.bytes, download.checksum))
    throw DownloadError(failure + "what came does not match the hub's checksum");
  return std::move(download.bytes);
}

// The file appears whole or not at all, even with several writers or a full disk.
void store(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  const fs::path partial = path.string() + ".partial-" + std::to_string(getpid());
  const std::unique_ptr<FILE, int (*)(FILE*)> out(std::fopen(partial.c_str(), "wb"), std::fclose);
  if (!out || std::fwrite(bytes.data(), 1, bytes.size(), out.get()) != bytes.size() ||
      std::fflush(out.get()) != 0 || fsync(fileno(out.get())) != 0) {
    const int error = errno;
    std::remove(partial.c_str());
    throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
  }
  fs::rename(partial, path);
}

}  // namespace

std::string model_file(const std::string& model, const std::string& file) {
  if (fs::is_directory(model)) {
    const fs::path path = fs::path(model) / file;
    if (!fs::exists(path)) throw std::runtime_error("the folder " + model + " has no " + file);
    return path;
  }
  if (!std::regex_match(model, std::regex(R"(\w[-.\w]*/\w[-.\w]*)")))
    throw std::runtime_error("'" + model + "' is neither a folder nor a repository's OWNER/NAME");
  if (!std::regex_match(file, std::regex(R"(\w[-.\w]*(/\w[-.\w]*)*)")))
    throw std::runtime_error("'" + file + "' is not a path inside a repository");
  const fs::path path = cache_folder() / model / file;
  if (!fs::exists(path)) store(path, fetch(model, file));
  return path;
}

}  // namespace samples
