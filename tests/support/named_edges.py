def named_edges(graph):
    """Every edge as (src, dst), then its type and its weight where the graph has them."""
    found = set()
    for node in range(graph.num_nodes):
        columns = [graph.names(graph.neighbors(node))]
        columns.append(graph.names([node]) * len(columns[0]))
        if graph.edge_types:
            columns.append([graph.edge_types[kind] for kind in graph.neighbor_types(node)])
        if graph.weighted:
            columns.append(graph.neighbor_weights(node).tolist())
        found |= set(zip(*columns, strict=True))
    return found
