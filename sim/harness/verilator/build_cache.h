#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace systola {

/// $SYSTOLA_CACHE_DIR, or else `systola` in the user's cache folder, or else a private folder among temporary files.
std::filesystem::path cache_folder();

/// The path of the file `name` that `build` makes, in the empty folder that it is given, from what `recipe` describes.
///
/// `build` runs only if the cache has no such file from the very same recipe. Of several processes that want one file,
/// one builds and the others wait; one that is killed leaves nothing that the next would use.
std::filesystem::path cached_build(const std::string& name, const std::string& recipe,
                                   const std::function<void(const std::filesystem::path&)>& build);

}  // namespace systola
