// What the addons share: reading arguments, and making JavaScript functions of C++ ones.
#pragma once
#include <c10/util/Exception.h>
#include <napi.h>

using Info = const Napi::CallbackInfo&;

inline int64_t integer(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
inline std::string text(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }

// Makes a JavaScript function of `body`, turning C++ exceptions into JavaScript ones.
template <typename Body>
Napi::Function guarded(Napi::Env env, const std::string& name, Body body) {
  return Napi::Function::New(env, [name, body](Info info) -> Napi::Value {
    try {
      if constexpr (std::is_void_v<decltype(body(info))>) return body(info), info.Env().Undefined();
      else return Napi::Value::From(info.Env(), body(info));
    } catch (const c10::Error& error) {
      throw Napi::Error::New(info.Env(), name + ": " + error.what_without_backtrace());
    } catch (const std::exception& error) {
      throw Napi::Error::New(info.Env(), name + ": " + error.what());
    }
  });
}
