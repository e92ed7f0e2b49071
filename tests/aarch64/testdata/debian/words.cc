// Counts the words of standard input. With `all`, also has libstdc++ throw, cast, demangle and start threads.
#include <cxxabi.h>
#include <charconv>
#include <filesystem>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

template <class Action> static void report_failure(Action action) {
  try {
    action();
  } catch (const std::exception &e) {
    std::cout << abi::__cxa_demangle(typeid(e).name(), nullptr, nullptr, nullptr) << ' '
              << !!dynamic_cast<const std::logic_error *>(&e) << ' ' << e.what() << '\n';
  }
}

int main(int, char **argv) {
  std::map<std::string, int> count;
  for (std::string word; std::cin >> word;) count[word]++;
  for (auto &[word, n] : count)
    if (n > 30) std::cout << std::setw(12) << word << std::setw(5) << n << ' ' << n / 7.0 << '\n';
  if (argv[1] != std::string("all")) return 0;

  report_failure([] { std::string("abc").substr(9); });
  report_failure([] { std::locale("no such locale"); });
  report_failure([] { (void)std::filesystem::file_size("missing"); });
  report_failure([] { std::async(std::launch::async, [] { return std::stoi("x"); }).get(); });
  report_failure([] {
    std::istringstream in("0x1f 2.5e3 end");
    in.exceptions(std::ios::failbit);
    int whole;
    double real;
    in >> std::hex >> whole >> real;
    std::cout << whole << ' ' << std::hexfloat << real << '\n';
    in >> real;
  });
  char digits[32];
  std::cout << std::string(digits, std::to_chars(digits, std::end(digits), 1 / 3.0).ptr) << ' '
            << std::filesystem::path("a/./b/../c.txt").lexically_normal() << '\n';
}
