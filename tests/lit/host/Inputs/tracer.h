// What a program can tell the tracer, by closing descriptors that cannot exist.
#pragma once

enum { kExpectNoSystemCall = -1001, kAllowSystemCalls = -1002 };
