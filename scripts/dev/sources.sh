# shellcheck shell=bash
# The sources of the libraries that the build can fetch. Debian 13 has the very releases that cmake/releases.cmake pins,
# so they come from the machine's Debian mirror.

# Sets `sources` to a script for `cmake -C`, which builds every library from those sources and takes none of the system's.
fetch_sources() {
  local folder=${LANESORT_SOURCES:-$root/build/sources}
  sources=$folder/sources.cmake
  if [[ -f $sources ]]; then return; fi
  install_packages debian-archive-keyring xz-utils
  mkdir -p "$folder/lists/partial"
  local mirror pair name package apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/debian.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o APT::Sandbox::User="$(id -un)")
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' >"$folder/mirrors"
  read -r mirror <"$folder/mirrors"
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$folder/debian.list"
  "${apt[@]}" update

  echo 'set(LANESORT_SYSTEM_LIBRARIES OFF CACHE BOOL "" FORCE)' >"$sources.part"
  for pair in fmt=fmtlib highway=highway xxhash=xxhash json=nlohmann-json3 cli11=cli11 minizip=zlib glslang=glslang \
    vulkan_headers=vulkan-loader gtest=googletest; do
    name=${pair%=*} package=${pair#*=}
    (cd "$folder" && "${apt[@]}" source --download-only --tar-only "$package" >/dev/null)
    mkdir -p "$folder/$name"
    tar --extract --file "$folder/$package"_*.orig.tar.?z --directory "$folder/$name" --strip-components=1
    if [[ $name == vulkan_headers ]]; then package=$name/vulkan-headers; else package=$name; fi
    echo "set(FETCHCONTENT_SOURCE_DIR_LANESORT_${name^^} \${CMAKE_CURRENT_LIST_DIR}/$package CACHE PATH \"\" FORCE)" >>"$sources.part"
  done
  mv "$sources.part" "$sources"
}
