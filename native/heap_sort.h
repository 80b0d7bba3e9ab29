#ifndef PROCTABLE_HEAP_SORT_H_
#define PROCTABLE_HEAP_SORT_H_

#include <algorithm>

namespace proctable {

// For lists that are short or seldom sorted. Each use of std::sort() with a new type or comparison
// adds about 3 kB of code to each of some twenty prebuilt files, and this adds a fraction of that.
template <typename Iterator, typename Less>
void HeapSort(Iterator begin, Iterator end, Less less) {
  std::make_heap(begin, end, less);
  std::sort_heap(begin, end, less);
}

}  // namespace proctable

#endif  // PROCTABLE_HEAP_SORT_H_
