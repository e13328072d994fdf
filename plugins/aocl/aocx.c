/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/aocx.h"

#include <elf.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define damaged(host, name, what)                                                                  \
	bad_image(host, "%s is a damaged .aocx file: %s; copy or compile it again", name, what)

/* A field of an ELF structure, in whichever class the file has. */
#define READ_FIELD(elf, from, type, field, ret)                                                    \
	((elf)->wide ? bytes_le(from, offsetof(Elf64_##type, field),                               \
				sizeof((Elf64_##type){ 0 }.field), ret)                            \
		     : bytes_le(from, offsetof(Elf32_##type, field),                               \
				sizeof((Elf32_##type){ 0 }.field), ret))

struct elf {
	struct bytes file, table, names;
	bool wide;
	uint64_t count, entry_size;
};

static bool is_elf(struct bytes file)
{
	return bytes_match(file, 0, ELFMAG, SELFMAG) &&
	       !bytes_match(file, EI_DATA, (uint8_t[]){ ELFDATA2MSB }, 1);
}

static bool section_at(const struct elf *elf, uint64_t index, uint64_t *name, struct bytes *ret)
{
	struct bytes entry;
	uint64_t type, offset, size;

	if (!bytes_slice(elf->table, index * elf->entry_size, elf->entry_size, &entry) ||
	    !READ_FIELD(elf, entry, Shdr, sh_name, name) ||
	    !READ_FIELD(elf, entry, Shdr, sh_type, &type) ||
	    !READ_FIELD(elf, entry, Shdr, sh_offset, &offset) ||
	    !READ_FIELD(elf, entry, Shdr, sh_size, &size))
		return false;
	if (type == SHT_NOBITS || type == SHT_NULL)
		offset = size = 0;
	return bytes_slice(elf->file, offset, size, ret);
}

/* False unless the table of sections, and every section, lies inside the file. */
static bool elf_open(struct bytes file, struct elf *elf)
{
	uint64_t offset, names_index, name;
	struct bytes section;

	*elf = (struct elf){ .file = file,
			     .wide = bytes_match(file, EI_CLASS, (uint8_t[]){ ELFCLASS64 }, 1) };
	if (!READ_FIELD(elf, file, Ehdr, e_shoff, &offset) ||
	    !READ_FIELD(elf, file, Ehdr, e_shentsize, &elf->entry_size) ||
	    !READ_FIELD(elf, file, Ehdr, e_shnum, &elf->count) ||
	    !READ_FIELD(elf, file, Ehdr, e_shstrndx, &names_index) ||
	    !bytes_slice(file, offset, elf->count * elf->entry_size, &elf->table))
		return false;
	for (uint64_t i = 0; i < elf->count; i++)
		if (!section_at(elf, i, &name, &section))
			return false;
	return !elf->count || section_at(elf, names_index, &name, &elf->names);
}

static bool elf_find(const struct elf *elf, const char *wanted, struct bytes *ret)
{
	struct bytes section;
	uint64_t name;

	for (uint64_t i = 0; i < elf->count; i++)
		if (section_at(elf, i, &name, &section) &&
		    bytes_match(elf->names, name, wanted, strlen(wanted) + 1)) {
			*ret = section;
			return true;
		}
	return false;
}

int aocx_parse(const struct fpgalease_host *host, const char *name, struct bytes file,
	       struct aocx *ret)
{
	struct bytes section;
	struct elf elf;

	*ret = (struct aocx){ 0 };
	if (!is_elf(file))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	/*
	 * The table of sections is at the end of the file, so a cut-off ELF file does not show
	 * what it was. It is taken for a damaged .aocx.
	 */
	if (!elf_open(file, &elf))
		return damaged(host, name, "it is cut off");
	if (!elf_find(&elf, ".acl.board", &section))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (!bytes_text(section, ret->variant, sizeof(ret->variant)) || !*ret->variant)
		return damaged(host, name, "the name of its board is empty or too long");
	/*
	 * The runtime identifies an image by .acl.rand_hash. Early compilers wrote only the other
	 * hash.
	 */
	if ((elf_find(&elf, ".acl.rand_hash", &section) || elf_find(&elf, ".acl.hash", &section)) &&
	    !bytes_text(section, ret->identity, sizeof(ret->identity)))
		return damaged(host, name, "its hash is too long");
	elf_find(&elf, ".acl.fpga.bin", &ret->fpga_bin);
	return FPGALEASE_PLUGIN_OK;
}

int aocx_read_gbs(const struct fpgalease_host *host, const char *name, const struct aocx *aocx,
		  struct gbs *ret)
{
	uint8_t header[GBS_MAX_HEADER];
	struct bytes packed;
	struct elf elf;

	if (!is_elf(aocx->fpga_bin))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (!elf_open(aocx->fpga_bin, &elf))
		return damaged(host, name, "its bitstream is cut off");
	if (!elf_find(&elf, ".acl.gbs.gz", &packed))
		return FPGALEASE_PLUGIN_UNSUPPORTED;

	z_stream stream = {
		.next_in = packed.data,
		.avail_in = packed.size > UINT_MAX ? UINT_MAX : packed.size,
		.next_out = header,
		.avail_out = sizeof(header),
	};
	if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) /* + 32: with gzip's header */
		return out_of_memory(host);
	int result = inflate(&stream, Z_SYNC_FLUSH);
	inflateEnd(&stream);
	if (result != Z_STREAM_END && (result != Z_OK || stream.avail_out))
		return damaged(host, name, "its bitstream cannot be unpacked");

	int status = gbs_parse_header(host, name, (struct bytes){ header, stream.total_out }, ret);
	ret->payload = (struct bytes){ 0 };
	return status;
}
