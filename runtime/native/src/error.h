// What is thrown inside the library; api.cpp turns it into a status.
#pragma once

#include <sstream>
#include <stdexcept>

#include "edgeretina.h"

namespace edgeretina {

struct Error : std::runtime_error {
    Error(er_status status, const std::string &message) : std::runtime_error(message), status(status) {}
    er_status status;
};

template <class... Parts> void require(bool holds, er_status status, const Parts &...parts) {
    if (holds)
        return;
    std::ostringstream message;
    (message << ... << parts);
    throw Error(status, message.str());
}

} // namespace edgeretina
