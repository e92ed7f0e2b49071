// Counting stack frames with the unwinder.
#include <unwind.h>

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
  ++*(int *)count;
  return _URC_NO_REASON;
}

// frames is the depth of the stack, its own frame included.
KEEP int frames(void) {
  int count = 0;
  _Unwind_Backtrace(count_frame, &count);
  return OPAQUE(count);
}
