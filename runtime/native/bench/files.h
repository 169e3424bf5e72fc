// The C API for programs that have a file system, and that would rather have exceptions.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "edgeretina.h"

using Path = std::filesystem::path;
using OwnedAnalyzer = std::unique_ptr<er_analyzer, decltype(&er_close)>;

inline void check(er_status status) {
    if (status != ER_OK)
        throw std::runtime_error(er_last_error());
}

inline std::string read_file(const Path &path) {
    std::string content(std::filesystem::file_size(path), '\0');
    if (!std::ifstream(path, std::ios::binary).read(content.data(), content.size()))
        throw std::runtime_error(path.string() + " cannot be read.");
    return content;
}

inline void write_file(const Path &path, const std::string &content) {
    if (!(std::ofstream(path, std::ios::binary) << content << std::flush))
        throw std::runtime_error(path.string() + " cannot be written.");
}

inline std::map<std::string, std::string> read_folder(const Path &folder) {
    std::map<std::string, std::string> contents;
    for (const auto &entry : std::filesystem::directory_iterator(folder))
        if (entry.is_regular_file())
            contents[entry.path().filename()] = read_file(entry);
    return contents;
}

inline OwnedAnalyzer open_bundle(const std::map<std::string, std::string> &contents, er_options options) {
    std::vector<er_file> files;
    for (const auto &[name, content] : contents)
        files.push_back({name.c_str(), content.data(), content.size()});
    er_analyzer *analyzer;
    check(er_open(files.data(), files.size(), &options, &analyzer));
    return {analyzer, er_close};
}
