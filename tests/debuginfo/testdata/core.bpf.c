// Every kind of BTF type, and every kind of CO-RE relocation.
#define SECTION(name) __attribute__((section(name)))
#define TAG(name) __attribute__((btf_decl_tag(name)))
#define USER __attribute__((btf_type_tag("user")))

enum colour { RED, GREEN = 7, HIGH_BIT = 0x80000000u };
enum sign { BELOW = -3, ABOVE = 3 };
enum wide { TOP = 0xfedcba9876543210ull };
enum wide_sign { BOTTOM = -0x123456789abll };
typedef enum { FIRST, SECOND } ordinal;
struct unseen;
union unknown;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct point { int x, y; };
typedef const struct point fixed_point;
union either { long whole; char bytes[8]; };
struct TAG("whole") shape {
	signed int low : 3;
	unsigned high : 11;
	_Bool closed TAG("member");
	fixed_point corners[4][2];
	union { short narrow; struct { char deep; }; };
	volatile union either either;
	double area;
	int USER *restrict counter;
	struct unseen *unseen;
	union unknown *unknown;
	int (*print)(const char *, ...);
	int tail[];
};
typedef struct { int only; } wrapped;
#pragma clang attribute pop

volatile unsigned long sink;
static volatile int hidden SECTION(".data.hidden") = 1;
extern int version SECTION(".kconfig");
extern int helper(int) SECTION(".ksyms");

static __attribute__((noinline)) int twice(int n) { return 2 * n + hidden; }

SECTION("probe/fields") int fields(struct shape *s TAG("parameter"), wrapped *w, union either *e)
{
	sink = __builtin_preserve_field_info(s->high, 0);
	sink = __builtin_preserve_field_info(s->either, 1);
	sink = __builtin_preserve_field_info(s->area, 2);
	sink = __builtin_preserve_field_info(s->low, 3);
	sink = __builtin_preserve_field_info(s->low, 4);
	sink = __builtin_preserve_field_info(s->high, 5);
	sink = s->corners[3][1].y;
	sink = s->deep;
	sink = s->either.bytes[5];
	sink = s->tail[9];
	sink = w[2].only;
	sink = e->whole;
	return twice(version);
}

SECTION("probe/types") int types(void)
{
	sink = __builtin_btf_type_id(*(struct shape *)0, 0);
	sink = __builtin_btf_type_id(*(union either *)0, 1);
	sink = __builtin_btf_type_id(*(const volatile int *)0, 0);
	sink = __builtin_btf_type_id((struct unseen *)0, 0);
	sink = __builtin_preserve_type_info(*(fixed_point *)0, 0);
	sink = __builtin_preserve_type_info(*(enum wide *)0, 1);
	sink = __builtin_preserve_type_info(*(struct point *)0, 2);
	return helper(1);
}

SECTION("probe/types") int enumerators(void)
{
	sink = __builtin_preserve_enum_value(*(enum colour *)GREEN, 0);
	sink = __builtin_preserve_enum_value(*(enum colour *)HIGH_BIT, 1);
	sink = __builtin_preserve_enum_value(*(enum sign *)BELOW, 1);
	sink = __builtin_preserve_enum_value(*(enum wide *)TOP, 1);
	sink = __builtin_preserve_enum_value(*(enum wide_sign *)BOTTOM, 1);
	sink = __builtin_preserve_enum_value(*(ordinal *)SECOND, 1);
	return 0;
}
