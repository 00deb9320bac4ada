// Changes to a grid, which is a list of rows of positions. Each gives a new grid and leaves the old one as it was.

const transposed = (grid) => grid[0].map((_, column) => grid.map((row) => row[column]));

/** Whatever `edit` does to rows, done to columns. */
export const onColumns = (edit) => (grid, ...rest) => transposed(edit(transposed(grid), ...rest));

/** A row of missing cores at `index`: between its neighbours, or one pitch beyond the edge. */
export function addRow(grid, index, [stepX, stepY]) {
  const [before, after] = [grid[index - 1], grid[index]];
  const [edge, inner, outward] = before ? [before, grid[index - 2], 1] : [after, grid[1], -1];
  const row = edge.map(({ x, y, radius }, column) => {
    const other = before && after ? after[column] : inner?.[column];
    const share = before && after ? 0.5 : -1;
    const [dx, dy] = other ? [share * (other.x - x), share * (other.y - y)] : [stepX, stepY].map((step) => 2.6 * radius * step * outward);
    return { id: null, x: x + dx, y: y + dy, radius, missing: true };
  });
  return grid.toSpliced(index, 0, row);
}

export const removeRow = (grid, index) => (grid.length > 1 ? grid.toSpliced(index, 1) : grid);

function withoutEmptyRows(grid) {
  const filled = grid.filter((row) => row.some((position) => !position.missing));
  return filled.length ? filled : grid;
}

export const compact = (grid) => onColumns(withoutEmptyRows)(withoutEmptyRows(grid));

export const change = (grid, row, column, values) => grid.with(row, grid[row].with(column, { ...grid[row][column], ...values }));

export function even(rows, columns, [left, top, right, bottom]) {
  const [across, down] = [(right - left) / columns, (bottom - top) / rows];
  const position = (row, column) => ({
    id: null,
    x: left + (column + 0.5) * across,
    y: top + (row + 0.5) * down,
    radius: 0.46 * Math.min(across, down),
    missing: false,
  });
  return Array.from({ length: rows }, (_, row) => Array.from({ length: columns }, (_, column) => position(row, column)));
}

/** Every position spaced evenly between the four corners, which follows a tilted or sheared section. */
export function betweenCorners(grid) {
  const along = (line, index, [from, to]) => from + ((to - from) * index) / Math.max(line.length - 1, 1);
  const ends = (line) => [line[0], line.at(-1)];
  const at = (axis, row, column) => along(grid, row, ends(grid).map((line) => along(line, column, ends(line).map((end) => end[axis]))));
  return grid.map((line, row) => line.map((position, column) => ({ ...position, x: at("x", row, column), y: at("y", row, column) })));
}

export const flattened = (grid) => grid.flatMap((line, row) => line.map((position, column) => ({ ...position, row: row + 1, column: column + 1 })));
