// The server's tiles, as OpenSeadragon wants them described.

const TILE_SIDE = 512;
// Overlays go on two levels past the slide's own pixels, so that outlines stay thin when it is enlarged.
const OVERLAY_EXTRA_LEVELS = 2;

function pyramid(slide, extraLevels, address) {
  const top = Math.ceil(Math.log2(Math.max(slide.width, slide.height)));
  return {
    width: slide.width * 2 ** extraLevels,
    height: slide.height * 2 ** extraLevels,
    tileSize: TILE_SIDE,
    minLevel: Math.min(top, Math.log2(TILE_SIDE)),
    maxLevel: top + extraLevels,
    getTileUrl: (level, column, row) => `/api/v1/slides/${slide.id}/${address(`${top - level}/${column}/${row}`)}`,
  };
}

export function slideTiles(slide) {
  return pyramid(slide, 0, (tile) => `tiles/${tile}.jpg?v=${slide.version}`);
}

export function overlayTiles(slide, layer, analysis) {
  const which = analysis === "all" ? "" : `&analysis=${analysis}`;
  return pyramid(slide, OVERLAY_EXTRA_LEVELS, (tile) => `overlays/${layer}/${tile}.png?v=${slide.version}${which}`);
}
