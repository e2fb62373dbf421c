/* Whether a map's objects hold some other row. That is what lets a pointer change, and what makes a
 * set of records a submap. */
#ifndef GRAPH_HOLDING_H
#define GRAPH_HOLDING_H

#include "graph/address_map.h"

/* Whether any object, even an empty one, holds the address or ends at it. */
bool map_covers(const address_map *map, uint64_t address);

/* A plain row is held if objects of any type have all its bytes. A traversed element is held if the
 * map has one of its kin there, or with `counts_rooms`, room for it. */
bool map_holds(const address_map *map, const row_type *type, uint64_t first, int64_t count,
               bool counts_rooms);

/* Whether it holds a record, with its rooms. `*hint` is 0 at first, and makes this quick for
 * records that are asked about in the order of their addresses. */
bool map_holds_record(const address_map *map, int64_t *hint, record item);

/* Whether it holds every record, with its rooms. An empty row may lie anywhere. It holds none of
 * a type from `type_count` on, which a chooser has added since. */
bool map_holds_all(const address_map *map, record_list records, int type_count,
                   const workers *pool);

#endif
